import { randomBytes } from 'node:crypto';
import { Failure } from '../../api/failure.ts';
import type { KubeObject } from '../../api/metadata.ts';
import type { Config } from '../config.ts';
import type { Informer } from '../kube/informer.ts';
import type { Placement } from './job.ts';
import { SANDBOX_ACCOUNT, sandboxPod } from './pod.ts';

/** Places a tenant's jobs in the sandbox namespace, whose ServiceAccounts `accounts` holds. */
export function sandboxes(config: Config, accounts: Informer<KubeObject>): (tenant: string) => Placement {
  const { namespace } = config.sandbox;
  const pod: Placement['pod'] = (order) => {
    const account = accounts.get(namespace, SANDBOX_ACCOUNT);
    if (!account) {
      throw new Failure(
        'SandboxUnavailable',
        `namespace "${namespace}" has no ServiceAccount "${SANDBOX_ACCOUNT}"; install Skillgate's chart again`,
      );
    }
    const owner = { apiVersion: 'v1', kind: 'ServiceAccount', name: SANDBOX_ACCOUNT, uid: account.metadata.uid };
    return sandboxPod(config, { ...order, name: `sandbox-${randomBytes(6).toString('hex')}`, owner });
  };
  return (tenant) => ({ kind: 'sandbox', tenant, pod });
}
