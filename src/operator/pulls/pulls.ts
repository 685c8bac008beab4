import { Failure } from '../../api/failure.ts';
import { fingerprint } from '../../bundle/digest.ts';
import { accessRules, type Grant } from '../../policy/authorize.ts';
import { isCommit } from '../../source/location.ts';
import { formatRevision } from '../../source/revision.ts';
import type { Upstream } from '../gateway/upstream.ts';
import type { Placement, Waiter } from '../jobs/job.ts';
import type { JobRunner } from '../jobs/runner.ts';
import { pullJob } from './pull-job.ts';
import { RefChecks } from './ref-checks.ts';
import { type Resolution, Resolutions } from './resolutions.ts';
import { SharedTask } from './shared-task.ts';
import type { Pulled, Store } from './store.ts';

export type Obtained = Pulled & Resolution;

export interface PullParts {
  runner: JobRunner;
  store: Store;
  upstream: Upstream;
  sandboxFor(tenant: string): Placement;
}

/** Gets a source's skills from the store, from an equal pull that is under way, or from a new sandbox. */
export class Pulls {
  private readonly joinable = new Map<string, SharedTask<Obtained>>();
  private readonly parts: PullParts;
  private readonly resolutions: Resolutions;

  constructor(parts: PullParts) {
    this.parts = parts;
    this.resolutions = new Resolutions(new RefChecks(parts.upstream));
  }

  /** What the ref stands for, if that can be told without a Pod: the refs are as they were at a finished pull. */
  async resolve(
    grant: Grant,
    own: Resolution | undefined,
    since: number,
    signal: AbortSignal,
  ): Promise<Resolution | undefined> {
    const pinned = pinnedRevision(grant);
    if (pinned) return { revision: pinned };
    return this.resolutions.resolve(grant, storeKey(grant), own, since, signal);
  }

  /** Without a revision, a sandbox resolves the ref. */
  async obtain(grant: Grant, revision: string | undefined, tenant: string, waiter: Waiter): Promise<Obtained> {
    const { runner, store, upstream, sandboxFor } = this.parts;
    const key = storeKey(grant);
    const stored = revision !== undefined && store.get(key, revision);
    if (stored) return stored;

    const request = `${key} ${revision}`;
    const underWay = this.joinable.get(request);
    if (underWay && !underWay.isAborted) return underWay.join(waiter);

    const close = (): void => void (this.joinable.get(request) === task && this.joinable.delete(request));
    // Once a sandbox has resolved a ref, it may be older than what a newcomer has just pushed.
    const job = pullJob({ grant, key, revision, onStart: () => revision ?? close() }, upstream, store);
    const task: SharedTask<Obtained> = new SharedTask(async (shared) => {
      try {
        const pulled = await runner.run(job, sandboxFor(tenant), shared);
        const { refsHash } = job;
        if (refsHash) this.resolutions.succeeded(key, { revision: pulled.revision, refsHash });
        return { ...pulled, refsHash };
      } catch (error) {
        if (revision === undefined) this.resolutions.failed(key, error, job.refsHash);
        throw explainLoss(error, grant, revision);
      } finally {
        close();
      }
    });
    this.joinable.set(request, task);
    return task.join(waiter);
  }
}

/** Everything that decides what a pull may reach and what it gives. */
function storeKey(grant: Grant): string {
  return fingerprint([grant.source, ...accessRules(grant), grant.policy.spec.limits]);
}

function pinnedRevision({ source }: Grant): string | undefined {
  const ref = source.locations[0]?.ref;
  return isCommit(ref) ? formatRevision({ commit: ref }) : undefined;
}

function explainLoss(error: unknown, grant: Grant, revision: string | undefined): unknown {
  const isRecorded = revision !== undefined && revision !== pinnedRevision(grant);
  const isLost = error instanceof Failure && (error.reason === 'RefNotFound' || error.reason === 'RepositoryNotFound');
  return isRecorded && isLost ? contentUnavailable(revision, 'the source no longer has it') : error;
}

export function contentUnavailable(revision: string, why: string): Failure {
  return new Failure(
    'ContentUnavailable',
    `the content recorded for ${revision} cannot be had: ${why}; the target is left alone. ` +
      'To take what the source has now, change the skillgate.dev/requestedAt annotation, and approve the result if need be',
  );
}
