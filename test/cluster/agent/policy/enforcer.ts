import { POD_NETWORK } from '../../addresses.ts';
import type { Enforcement } from '../../protocol.ts';
import type { Api } from '../api.ts';
import { applyRuleset } from '../network.ts';
import { Reconciler } from '../reconciler.ts';
import { type Lease, watchLeases } from './leases.ts';
import { Namespace, NetworkPolicy, Pod } from './objects.ts';
import { type Endpoint, translate } from './translate.ts';

/** Keeps nftables in step with the cluster, and gives the switch that turns enforcement off or makes it late. */
export async function enforcePolicies(api: Api): Promise<(enforcement: Enforcement) => Promise<void>> {
  const pods = new Map<string, Pod>();
  const namespaces = new Map<string, Namespace>();
  const policies = new Map<string, NetworkPolicy>();
  const leases = new Map<string, Lease>();
  let enforcement: Enforcement = 'on';
  let switchedAt = 0;
  let applied = '';
  let nextExpiry: NodeJS.Timeout | undefined;

  function graceLeft({ since }: Lease): number {
    return typeof enforcement === 'object' && since >= switchedAt ? since + enforcement.delayMs - performance.now() : 0;
  }

  function endpoints(): Endpoint[] {
    const labelsOf = new Map([...namespaces.values()].map(({ metadata }) => [metadata.name, metadata.labels]));
    return [...leases.values()].flatMap((lease) => {
      const pod = pods.get(lease.podUid);
      if (!pod) return [];
      const { namespace, labels } = pod.metadata;
      return {
        address: lease.address,
        namespace,
        namespaceLabels: labelsOf.get(namespace) ?? {},
        labels,
        ports: [...pod.spec.containers, ...pod.spec.initContainers].flatMap((container) => container.ports),
        exempt: graceLeft(lease) > 0,
      };
    });
  }

  const reconciler = new Reconciler(async () => {
    const waits = [...leases.values()].map(graceLeft).filter((wait) => wait > 0);
    clearTimeout(nextExpiry);
    if (waits.length > 0) nextExpiry = setTimeout(reconciler.request, Math.min(...waits));
    const ruleset = translate({
      policies: enforcement === 'off' ? [] : [...policies.values()],
      endpoints: endpoints(),
      closedRange: enforcement === 'on' ? POD_NETWORK : undefined,
    });
    if (ruleset === applied) return;
    await applyRuleset(ruleset);
    applied = ruleset;
  });

  watchLeases(leases, reconciler.request);
  await Promise.all([
    api.mirror('/api/v1/pods', Pod, pods, reconciler.request),
    api.mirror('/api/v1/namespaces', Namespace, namespaces, reconciler.request),
    api.mirror('/apis/networking.k8s.io/v1/networkpolicies', NetworkPolicy, policies, reconciler.request),
  ]);
  await reconciler.run();

  return (wanted) => {
    enforcement = wanted;
    switchedAt = performance.now();
    return reconciler.run();
  };
}
