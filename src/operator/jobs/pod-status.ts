import * as z from 'zod';
import { metadataSchema } from '../../api/metadata.ts';

const explained = z.object({ reason: z.string().optional(), message: z.string().optional() });

export const podSchema = z.object({
  metadata: metadataSchema,
  status: explained.extend({
    phase: z.string().optional(),
    conditions: z.array(explained.extend({ type: z.string(), status: z.string() })).default([]),
    containerStatuses: z
      .array(z.object({ state: z.object({ waiting: explained.optional(), terminated: explained.optional() }) }))
      .default([]),
  }),
});
export type PodObject = z.infer<typeof podSchema>;

export function hasEnded({ status }: PodObject): boolean {
  return status.phase === 'Failed' || status.phase === 'Succeeded';
}

/** What keeps a Pod from running, in Kubernetes' own words. */
export function obstacleOf({ status }: PodObject): string | undefined {
  const state = status.containerStatuses[0]?.state;
  const cause = [
    status,
    state?.terminated,
    state?.waiting?.reason === 'ContainerCreating' ? undefined : state?.waiting,
    status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False'),
  ].find((candidate) => candidate?.reason !== undefined);
  return cause && [cause.reason, cause.message].filter(Boolean).join(': ');
}
