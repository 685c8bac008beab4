import type { Logger } from 'pino';
import * as z from 'zod';
import { Failure, messageOf, type Problem } from '../../api/failure.ts';
import { shortList } from '../../api/printable.ts';
import {
  type InstallObject,
  type InstallStatus,
  installSpecSchema,
  type SkillInstall,
} from '../../api/skill-install.ts';
import type { Policy } from '../../api/skill-source-policy.ts';
import { fingerprint } from '../../bundle/digest.ts';
import type { Publication } from '../../bundle/publication.ts';
import { authorize } from '../../policy/authorize.ts';
import { decide, originOf, type Verdict } from '../../policy/decide.ts';
import { type AnyPolicy, governingPolicy } from '../../policy/governing.ts';
import { parseSource } from '../../source/parse.ts';
import type { Pulls } from '../pulls/pulls.ts';
import type { Pulled } from '../pulls/store.ts';
import { type ConfigMapAccess, ConfigMapTarget } from '../targets/config-map.ts';
import type { Holding } from '../targets/target.ts';
import type { Next } from '../work-queue.ts';
import type { Outcome } from './conditions.ts';
import { skillReport } from './skill-report.ts';
import { type StatusAccess, StatusWriter } from './status-writer.ts';

export interface ReconcileParts extends StatusAccess, ConfigMapAccess {
  pulls: Pulls;
  log: Logger;
}

/** The one way out of a reconcile: whatever happened becomes conditions, an event and the next wake-up. */
export async function reconcile(
  parts: ReconcileParts,
  object: InstallObject,
  policies: AnyPolicy[],
  signal: AbortSignal,
): Promise<Next> {
  const status = new StatusWriter(parts, object);
  try {
    await status.write(await converge(parts, object, policies, status, signal));
    return {};
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof Failure)) parts.log.error({ err: error }, 'reconcile failed');
    const failure = error instanceof Failure ? error : new Failure('InternalError', messageOf(error));
    status.draft.settledInputs = undefined;
    await status.write({
      state: failure.passing ? 'retrying' : 'stalled',
      reason: failure.reason,
      message: failure.message,
    });
    return failure.passing ? { retry: true, afterMs: failure.retryAfterMs } : {};
  }
}

async function converge(
  parts: ReconcileParts,
  object: InstallObject,
  policies: AnyPolicy[],
  status: StatusWriter,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const { draft } = status;
  const parsed = installSpecSchema.safeParse(object.spec);
  if (!parsed.success) throw new Failure('InvalidSpec', z.prettifyError(parsed.error));
  const install: SkillInstall = { ...object, spec: parsed.data };
  const { namespace, name, generation } = install.metadata;
  draft.policy = undefined;
  const policy = governingPolicy(policies, namespace);
  draft.policy = policy.name;
  const grant = authorize(parseSource(install.spec), policy);

  const targetName = install.spec.target?.configMap?.name ?? name;
  const target = new ConfigMapTarget(parts, install, targetName);
  const recorded = holdingOf(draft);
  const observed = await target.observe(recorded?.configMap.name === targetName ? recorded : undefined);
  const inputs = inputsOf(install, policy);
  if (draft.settledInputs === inputs && observed?.digest === recorded?.digest) return undefined;

  const request = fingerprint(grant.source);
  const revision = draft.lastPull?.request === request ? draft.lastPull.revision : undefined;
  const onWait = (problem?: Problem): void => {
    const progress: Outcome = { state: 'progressing', reason: 'Progressing', message: `pulling ${grant.source.name}` };
    if (!problem && draft.observedGeneration === generation) return;
    draft.settledInputs = undefined;
    status.write(problem ? { state: 'retrying', ...problem } : progress).catch(() => {});
  };
  const pulled = await parts.pulls.obtain({ grant, namespace, revision }, { signal, onWait });
  const verdict = decide({ skills: pulled.skills, published: (recorded ?? observed)?.skills ?? [], policy });
  if (verdict.action !== 'refuse') draft.lastPull = { request, revision: pulled.revision };
  draft.candidate = undefined;
  if (verdict.action === 'publish') {
    const same = observed?.digest === verdict.digest && observed.revision === pulled.revision;
    const { revision, digest, ...inventory } = same ? observed : await target.publish(publicationOf(pulled, verdict));
    if (recorded && recorded.configMap.name !== targetName)
      await new ConfigMapTarget(parts, install, recorded.configMap.name).remove();
    const removed = recorded?.skills.filter((skill) => !inventory.skills.some(({ name }) => name === skill.name)) ?? [];
    if (removed.length > 0)
      parts.recordEvent(install, {
        type: 'Normal',
        reason: 'SkillsRemoved',
        message: `removed ${shortList(removed.map(({ name }) => name))}`,
      });
    Object.assign(
      draft,
      { revision, digest, inventory, skillCount: inventory.skills.length },
      skillReport(verdict.skills),
    );
  } else if (recorded) {
    draft.candidate = {
      revision: pulled.revision,
      digest: verdict.digest,
      reason: verdict.problem?.reason ?? '',
      ...skillReport(verdict.skills),
    };
  } else Object.assign(draft, skillReport(verdict.skills));
  draft.settledInputs = inputs;
  if (verdict.problem) return { state: 'stalled', ...verdict.problem };
  return {
    state: 'ready',
    reason: 'Published',
    message: `${verdict.accepted.length} published to ${target.title} at ${pulled.revision}`,
  };
}

function holdingOf({ revision, digest, inventory }: InstallStatus): Holding | undefined {
  return revision && digest && inventory ? { revision, digest, ...inventory } : undefined;
}

function inputsOf({ metadata }: SkillInstall, policy: Policy): string {
  return fingerprint([metadata.generation, policy]);
}

function publicationOf({ revision, bundle }: Pulled, { accepted, digest }: Verdict): Publication {
  return {
    revision,
    digest,
    skills: accepted.map((skill) => ({ name: skill.name, digest: skill.digest, origin: originOf(skill) })),
    sizes: accepted.map(({ bytes }) => bytes),
    read: (positions) => bundle.read(positions.flatMap((position) => accepted[position]?.index ?? [])),
  };
}
