import { randomBytes } from 'node:crypto';
import { addAbortListener } from 'node:events';
import type { V1OwnerReference } from '@kubernetes/client-node';
import { Failure } from '../../api/failure.ts';
import type { KubeObject } from '../../api/metadata.ts';
import type { Config } from '../config.ts';
import type { Informer } from '../kube/informer.ts';
import { keyOf } from '../kube/paths.ts';
import { Attempt } from './attempt.ts';
import type { Job, Waiter } from './job.ts';
import { SANDBOX_ACCOUNT, sandboxPod } from './pod.ts';
import { hasEnded, obstacleOf, type PodObject } from './pod-status.ts';
import type { Pods } from './pods.ts';
import type { JobServer } from './server.ts';
import { Turns } from './turns.ts';

export interface RunnerParts {
  config: Config;
  server: JobServer;
  pods: Pods;
  /** The ServiceAccounts of the sandbox namespace. */
  accounts: Informer<KubeObject>;
}

/** Gives each job a Pod of its own, and deletes it however the job ends. No job ever runs in the operator. */
export class JobRunner {
  private readonly parts: RunnerParts;
  private readonly turns: Turns;

  constructor(parts: RunnerParts) {
    this.parts = parts;
    this.turns = new Turns(parts.config.sandbox.maxJobs);
  }

  /** `namespace` is the tenant's, whose turn the job waits for. */
  run<Answer>(job: Job<Answer>, namespace: string, waiter: Waiter): Promise<Answer> {
    waiter.onWait();
    return this.turns.run(namespace, waiter.signal, () => this.attempt(job, waiter));
  }

  private async attempt<Answer>(job: Job<Answer>, { signal, onWait }: Waiter): Promise<Answer> {
    const { config, server, pods } = this.parts;
    const { startTimeout, isolationTimeout, dangerouslySkipIsolationProof } = config.sandbox;
    const owner = this.owner();
    const attempt = new Attempt(job, {
      startMs: startTimeout,
      proofMs: dangerouslySkipIsolationProof ? undefined : isolationTimeout,
    });
    const abortion = addAbortListener(signal, () => attempt.fail(signal.reason));
    const pod = sandboxPod(config, {
      name: `sandbox-${randomBytes(6).toString('hex')}`,
      owner,
      invitation: server.invite(attempt, attempt.ended),
      deadlineMs: startTimeout + isolationTimeout + job.timeoutMs,
    });
    pods
      .create(pod, (current) => follow(attempt, current, onWait), attempt.ended)
      .then(
        () => attempt.admit(),
        (error: unknown) => attempt.fail(error),
      );
    return attempt.outcome.finally(() => abortion[Symbol.dispose]());
  }

  private owner(): V1OwnerReference {
    const { namespace } = this.parts.config.sandbox;
    const account = this.parts.accounts.get(keyOf({ namespace, name: SANDBOX_ACCOUNT }));
    if (!account) {
      throw new Failure(
        'SandboxUnavailable',
        `namespace "${namespace}" has no ServiceAccount "${SANDBOX_ACCOUNT}"; install Skillgate's chart again`,
      );
    }
    return { apiVersion: 'v1', kind: 'ServiceAccount', name: SANDBOX_ACCOUNT, uid: account.metadata.uid };
  }
}

/** Once a Pod has dialled in, its connection tells of its end sooner than its status does. */
function follow<Answer>(attempt: Attempt<Answer>, pod: PodObject | undefined, onWait: Waiter['onWait']): void {
  if (!pod || pod.metadata.deletionTimestamp) {
    attempt.fail(new Failure('SandboxFailed', 'the Pod was deleted or evicted before it answered'));
    return;
  }
  const obstacle = obstacleOf(pod);
  if (attempt.hasDialledIn || obstacle === undefined) return;
  attempt.obstacle = obstacle;
  if (hasEnded(pod)) attempt.fail(new Failure('SandboxFailed', `the Pod ended before it dialled in: ${obstacle}`));
  else onWait({ reason: 'SandboxUnavailable', message: `the Pod cannot start yet: ${obstacle}` });
}
