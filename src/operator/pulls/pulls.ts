import { Failure } from '../../api/failure.ts';
import { fingerprint } from '../../bundle/digest.ts';
import type { PullJob } from '../../job/pull.ts';
import type { Grant } from '../../policy/authorize.ts';
import { isCommit } from '../../source/location.ts';
import { formatRevision, locationAt } from '../../source/revision.ts';
import { Gateway } from '../gateway/gateway.ts';
import type { Upstream } from '../gateway/upstream.ts';
import type { Job, Waiter } from '../jobs/job.ts';
import type { JobRunner } from '../jobs/runner.ts';
import { receivePull } from './receive.ts';
import { SharedTask } from './shared-task.ts';
import type { Pulled, Store } from './store.ts';

export interface PullRequest {
  grant: Grant;
  /** The tenant's. */
  namespace: string;
  /** A recorded revision. Without one, the ref is resolved. */
  revision?: string;
}

/** Gets a source's skills from the store, from an equal pull that is under way, or from a new sandbox. */
export class Pulls {
  private readonly joinable = new Map<string, SharedTask<Pulled>>();
  private readonly runner: JobRunner;
  private readonly store: Store;
  private readonly upstream: Upstream;

  constructor(runner: JobRunner, store: Store, upstream: Upstream) {
    this.runner = runner;
    this.store = store;
    this.upstream = upstream;
  }

  async obtain({ grant, namespace, revision = pinnedRevision(grant) }: PullRequest, waiter: Waiter): Promise<Pulled> {
    const request = requestKey(grant);
    const stored = revision !== undefined && this.store.get(request, revision);
    if (stored) return stored;

    const key = `${request} ${revision}`;
    const underWay = this.joinable.get(key);
    if (underWay && !underWay.isAborted) return underWay.join(waiter);

    const close = (): void => void (this.joinable.get(key) === task && this.joinable.delete(key));
    // Once a sandbox has resolved a ref, it may be older than what a newcomer has just pushed.
    const job = this.pullJob(grant, revision, revision === undefined ? close : () => {});
    const task: SharedTask<Pulled> = new SharedTask((shared) =>
      this.runner
        .run(job, namespace, shared)
        .catch((error: unknown) => Promise.reject(explainLoss(error, grant, revision)))
        .finally(close),
    );
    this.joinable.set(key, task);
    return task.join(waiter);
  }

  private pullJob(grant: Grant, revision: string | undefined, onStart: () => void): Job<Pulled> {
    const { source, policy, ownCommitsOnly } = grant;
    const locations = revision === undefined ? source.locations : [locationAt(source.locations, revision)];
    const message: PullJob = {
      kind: 'pull',
      locations,
      skills: source.skills,
      ownCommitsOnly,
      limits: policy.spec.limits,
    };
    const gateway = new Gateway(grant, this.upstream);
    return {
      timeoutMs: policy.spec.limits.timeout,
      start: () => {
        onStart();
        return message;
      },
      serve: (request, signal) => gateway.serve(request, signal),
      receive: async (answer) => {
        const pulled = await receivePull(message, answer, this.store.folder);
        return this.store.add(requestKey(grant), { ...pulled, revision: revision ?? pulled.revision });
      },
    };
  }
}

/** Everything that decides what a pull may reach and what it gives. */
function requestKey({ source, policy: { name, spec } }: Grant): string {
  return fingerprint([source, name, spec.allowedHosts, spec.repositories, spec.privateNetworks, spec.limits]);
}

function pinnedRevision({ source }: Grant): string | undefined {
  const ref = source.locations[0]?.ref;
  return isCommit(ref) ? formatRevision({ commit: ref }) : undefined;
}

function explainLoss(error: unknown, grant: Grant, revision: string | undefined): unknown {
  const isLost = error instanceof Failure && error.reason === 'RefNotFound' && revision !== pinnedRevision(grant);
  if (!isLost) return error;
  return new Failure(
    'ContentUnavailable',
    `the source no longer has the recorded revision ${revision}; change source.ref`,
  );
}
