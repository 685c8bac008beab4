import { LRUCache } from 'lru-cache';
import { Failure } from '../../api/failure.ts';
import { fingerprint } from '../../bundle/digest.ts';
import type { Grant } from '../../policy/authorize.ts';
import { isCommit } from '../../source/location.ts';
import { formatRevision } from '../../source/revision.ts';
import type { Upstream } from '../gateway/upstream.ts';
import type { Placement, Waiter } from '../jobs/job.ts';
import type { JobRunner } from '../jobs/runner.ts';
import { type Obtained, pullJob } from './pull-job.ts';
import { RefChecks } from './ref-checks.ts';
import { SharedTask } from './shared-task.ts';
import type { Store } from './store.ts';

/** What a ref stood for while the source's refs had this hash. */
export interface Resolution {
  revision: string;
  refsHash?: string;
}

export interface PullParts {
  runner: JobRunner;
  store: Store;
  upstream: Upstream;
  sandboxFor(tenant: string): Placement;
}

/** Gets a source's skills from the store, from an equal pull that is under way, or from a new sandbox. */
export class Pulls {
  private readonly joinable = new Map<string, SharedTask<Obtained>>();
  private readonly resolutions = new LRUCache<string, Resolution>({ max: 2000 });
  private readonly parts: PullParts;
  private readonly checks: RefChecks;

  constructor(parts: PullParts) {
    this.parts = parts;
    this.checks = new RefChecks(parts.upstream);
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
    const known = [own, this.resolutions.get(storeKey(grant))].filter((resolution) => resolution?.refsHash);
    if (known.length === 0) return undefined;
    const refsHash = await this.checks.hashSince(grant, since, signal);
    return known.find((resolution) => resolution?.refsHash === refsHash);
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
      const obtained = await runner
        .run(job, sandboxFor(tenant), shared)
        .catch((error: unknown) => Promise.reject(explainLoss(error, grant, revision)))
        .finally(close);
      if (obtained.refsHash) this.resolutions.set(key, { revision: obtained.revision, refsHash: obtained.refsHash });
      return obtained;
    });
    this.joinable.set(request, task);
    return task.join(waiter);
  }
}

/** Everything that decides what a pull may reach and what it gives. */
function storeKey({ source, policy: { name, spec } }: Grant): string {
  return fingerprint([source, name, spec.allowedHosts, spec.repositories, spec.privateNetworks, spec.limits]);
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
      'To take what the source has now, change the skillgate.dev/requestedAt annotation',
  );
}
