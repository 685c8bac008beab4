import type { Failure } from '../../api/failure.ts';
import { REQUESTED_AT_ANNOTATION } from '../../api/names.ts';
import { authorize } from '../../policy/authorize.ts';
import { summarize, type Verdict } from '../../policy/decide.ts';
import { governingPolicy } from '../../policy/governing.ts';
import { parseSource } from '../../source/parse.ts';
import type { Outcome } from './conditions.ts';
import { repair } from './content.ts';
import { updateFinalizer } from './finalizer.ts';
import { Holdings } from './holdings.ts';
import type { Run } from './run.ts';
import { rulesHasher, specHash } from './settled.ts';
import { lastPullOf, update } from './update.ts';
import { withdrawDenied } from './withdrawal.ts';

/** The steps of a reconcile. Each may throw a Failure. Without one, the status has its conditions when this returns. */
export async function converge(run: Run, invalidSpec?: Failure): Promise<void> {
  const { install, writer } = run;
  const holdings = new Holdings(run);
  if (install.metadata.deletionTimestamp || run.isTerminating) {
    if (!run.isTerminating) await holdings.releaseClaims();
    return updateFinalizer(run);
  }

  await updateFinalizer(run);
  await holdings.observe();
  if (await withdrawDenied(run, holdings)) {
    writer.unsettle();
    await writer.write(outcomeOfPublished(run, holdings));
  }
  if (invalidSpec) throw invalidSpec;
  if (install.spec.suspend) return suspend(run);

  try {
    await followSource(run, holdings);
  } catch (error) {
    // What went wrong with an update need not keep the old content from being put back.
    if (!run.waiter.signal.aborted && !holdings.hasTriedWrite) await repair(run, holdings).catch(() => {});
    throw error;
  }
  await updateFinalizer(run);
}

async function followSource(run: Run, holdings: Holdings): Promise<void> {
  const { parts, install, status, writer } = run;
  const { namespace, uid, annotations } = install.metadata;
  status.policy = undefined;
  const policy = governingPolicy(run.policies, namespace);
  status.policy = policy.name;
  const grant = authorize(parseSource(install.spec), policy);
  const rulesHash = rulesHasher(run, policy);

  const requestedAt = annotations[REQUESTED_AT_ANNOTATION];
  const isRequested = requestedAt !== undefined && requestedAt !== status.lastHandledRequestedAt;
  if (isRequested) holdings.doubt();
  const needsWrite = holdings.recorded !== undefined && !holdings.isIntact;
  if (needsWrite) writer.expectWork();
  if (!holdings.isIntact) await holdings.reserve();

  const lastPull = lastPullOf(run, grant);
  const startedAt = Date.now();
  const since = isRequested || !lastPull ? startedAt : parts.schedule.dueSince(install, grant.source.name);
  const known = since === undefined ? lastPull : await parts.pulls.resolve(grant, lastPull, since, run.waiter.signal);
  const isSettled = status.settled?.spec === specHash(run) && status.settled.rules === rulesHash(status);

  if (isSettled && !needsWrite && lastPull && known?.revision === lastPull.revision) {
    status.lastPull = { ...lastPull, refsHash: known.refsHash };
    writer.keepOutcome();
  } else {
    writer.unsettle();
    const verdict = await update(run, holdings, grant, known);
    await repair(run, holdings);
    await holdings.releaseOthers();
    writer.conclude(outcomeOf(verdict, run, holdings));
    status.settled = { spec: specHash(run), rules: rulesHash(status) };
  }
  if (since !== undefined) parts.schedule.markChecked(uid, startedAt);
  if (isRequested) status.lastHandledRequestedAt = requestedAt;
}

/** A suspended install stays as it was, unless that would call a spec ready that was never acted on. */
function suspend(run: Run): void {
  const { status, writer } = run;
  const [ready, other] = status.conditions ?? [];
  const isApplied = status.settled?.spec === specHash(run);
  if (isApplied && ready && other?.type !== 'Reconciling') {
    writer.keepOutcome();
    return;
  }
  writer.unsettle();
  const message = `${isApplied ? 'its last try did not finish' : 'this spec has not been applied'}; set suspend: false`;
  writer.conclude({ state: 'stalled', reason: 'Suspended', message });
}

function outcomeOf(verdict: Verdict, run: Run, holdings: Holdings): Outcome {
  const stands = verdict.action === 'publish' || verdict.routine;
  return stands ? outcomeOfPublished(run, holdings) : { state: 'stalled', ...verdict.problem };
}

function outcomeOfPublished({ status }: Run, holdings: Holdings): Outcome {
  const failed = (status.skills ?? []).filter(({ ready }) => !ready);
  const problem = summarize(
    failed.map(({ name, reason = '', message = '' }) => ({ name, problem: { reason, message } })),
  );
  if (problem) return { state: 'stalled', ...problem };
  const count = `${status.skillCount} ${status.skillCount === 1 ? 'skill' : 'skills'}`;
  const draft = status.candidate ? `; ${status.candidate.revision} waits in status.candidate` : '';
  return {
    state: 'ready',
    reason: 'Published',
    message: `${count} in ${holdings.title} at ${status.revision}${draft}`,
  };
}
