import type { PullJob } from '../../job/pull.ts';
import type { Grant } from '../../policy/authorize.ts';
import { locationAt } from '../../source/revision.ts';
import { Gateway } from '../gateway/gateway.ts';
import type { Upstream } from '../gateway/upstream.ts';
import type { Job } from '../jobs/job.ts';
import { receivePull } from './receive.ts';
import { hashed, refsRequest } from './ref-checks.ts';
import type { Pulled, Store } from './store.ts';

export interface PullingJob extends Job<Pulled> {
  /** Of the reply from which the ref was resolved. Absent for a recorded revision, and in version 0 of git's protocol. */
  refsHash?: string;
}

export interface PullOrder {
  grant: Grant;
  /** The grant's key in the store. */
  key: string;
  revision?: string;
  onStart(): void;
}

/** The operator's side of a pull: the gateway for its requests, and the boundary and the store for its answer. */
export function pullJob({ grant, key, revision, onStart }: PullOrder, upstream: Upstream, store: Store): PullingJob {
  const { source, policy, ownCommitsOnly } = grant;
  const { limits } = policy.spec;
  const where =
    revision === undefined
      ? { locations: source.locations, semver: source.semver }
      : { locations: [locationAt(source.locations, revision)] };
  const message: PullJob = { kind: 'pull', ...where, skills: source.skills, ownCommitsOnly, limits };
  const gateway = new Gateway(grant, upstream);
  const job: PullingJob = {
    timeoutMs: limits.timeout,
    start: () => {
      onStart();
      return message;
    },
    serve: (request, signal) =>
      gateway.serve(request, signal, (body, reply) => {
        if (revision !== undefined || !body.equals(refsRequest(grant))) return reply;
        return hashed(reply, (hash) => {
          job.refsHash ??= hash;
        });
      }),
    receive: async (answer, signal) => {
      const received = await receivePull(message, answer, store.folder, signal);
      const pulled = { ...received, revision: revision ?? received.revision, repositories: gateway.repositories };
      return store.add(key, pulled);
    },
  };
  return job;
}
