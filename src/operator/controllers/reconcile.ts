import * as z from 'zod';
import { Failure, messageOf } from '../../api/failure.ts';
import type { InstallObject } from '../../api/install-status.ts';
import { REQUESTED_AT_ANNOTATION } from '../../api/names.ts';
import { type InstallSpec, installSpecSchema } from '../../api/skill-install.ts';
import { denialFor } from '../../policy/deny.ts';
import { parseSource } from '../../source/parse.ts';
import type { Next } from '../work-queue.ts';
import type { Outcome } from './conditions.ts';
import { converge } from './converge.ts';
import type { ReconcileParts, Run, Surroundings } from './run.ts';
import { StatusWriter } from './status-writer.ts';

/** The one way out of a reconcile: whatever happened becomes conditions, an event and the next wake-up. */
export async function reconcile(
  parts: ReconcileParts,
  object: InstallObject,
  surroundings: Surroundings,
  signal: AbortSignal,
): Promise<Next> {
  const writer = new StatusWriter(parts, object);
  const spec = installSpecSchema.safeParse(object.spec);
  const install = { ...object, spec: spec.data ?? standInSpec(object.spec) };
  const waiter = { signal, onWait: writer.reportWait.bind(writer) };
  const run: Run = { ...surroundings, parts, install, status: writer.draft, writer, waiter };

  const failure = await converge(run, spec.error && new Failure('InvalidSpec', z.prettifyError(spec.error))).then(
    () => undefined,
    (error: unknown) => asFailure(error, run),
  );
  if (failure) {
    writer.unsettle();
    if (!signal.aborted) writer.conclude(outcomeOf(failure, run));
    // A request that stayed open would turn some later repair into an update.
    if (!failure.passing) run.status.lastHandledRequestedAt = install.metadata.annotations[REQUESTED_AT_ANNOTATION];
  }
  // Even a run that was aborted may have published something. An install that is finalized is gone.
  if (failure || !(install.metadata.deletionTimestamp || run.isTerminating)) await writer.write();
  if (signal.aborted) return {};
  return failure?.passing ? { retry: true, afterMs: failure.retryAfterMs } : { afterMs: msUntilCheck(run) };
}

/** For a spec that cannot be read, so that deny rules and deletion, which go by the status, still work. */
function standInSpec(spec: unknown): InstallSpec {
  const { deletionPolicy } = installSpecSchema.pick({ deletionPolicy: true }).safeParse(spec).data ?? {
    deletionPolicy: 'Retain',
  };
  return { source: { url: '' }, approval: 'Manual', suspend: true, deletionPolicy };
}

function asFailure(error: unknown, { parts, waiter }: Run): Failure {
  if (error instanceof Failure) return error;
  if (!waiter.signal.aborted) parts.log.error({ err: error }, 'reconcile failed');
  return new Failure('InternalError', messageOf(error));
}

function outcomeOf({ passing, reason, message }: Failure, { install, status, policies }: Run): Outcome {
  const state = passing ? 'retrying' : 'stalled';
  if (install.metadata.deletionTimestamp) {
    return {
      state,
      reason,
      message: `${message}; or set deletionPolicy: Retain to leave the files and end the deletion`,
    };
  }
  // That a skill was taken away matters more than that its source cannot be reached.
  const denial = denialFor(policies, status.inventory?.repositories ?? []);
  const denied = status.skills?.find((skill) => skill.reason === 'Denied' && denial(skill));
  if (!denied) return { state, reason, message };
  return { state, reason: 'Denied', message: `skill "${denied.name}": ${denied.message}. Also: ${message}` };
}

function msUntilCheck({ parts, install }: Run): number | undefined {
  if (install.metadata.deletionTimestamp) return undefined;
  try {
    const source = parseSource(install.spec);
    return source.kind === 'git' ? parts.schedule.msUntilNext(install, source.name) : undefined;
  } catch {
    // Only a new spec can mend the source.
    return undefined;
  }
}
