import { CONFINED, IMAGE, NON_ROOT } from './admission.ts';
import { kube, until } from './kube.ts';

/** Starts a Pod that stays up with `/skills` mounted, and gives a way to run shell commands in it. */
export async function startAgent(tenant, volumes, { name = 'agent', initContainers = [] } = {}) {
  await until('the default account', () => kube.get(tenant.path('serviceaccounts', 'default')));
  const volumeMounts = [{ name: 'skills', mountPath: '/skills' }];
  const resources = { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '1', memory: '256Mi' } };
  const container = { image: IMAGE, securityContext: CONFINED, resources };
  await tenant.apply('v1', 'Pod', name, {
    spec: {
      terminationGracePeriodSeconds: 0,
      securityContext: NON_ROOT,
      initContainers: initContainers.map((init) => ({ ...container, ...init })),
      containers: [{ ...container, name: 'agent', command: ['sleep', '600'], volumeMounts }],
      volumes,
    },
  });
  const get = () => kube.get(tenant.path('pods', name));
  await until(`Pod ${name}`, async () => (await get()).status.containerStatuses?.[0].state.running, get);
  return (script) => tenant.kubectl('exec', name, '--container=agent', '--', 'sh', '-ec', script);
}

/** An agent whose `/skills` is unpacked from ConfigMaps. */
export function startUnpackingAgent(tenant, configMaps, { watch = false } = {}) {
  const unpack = {
    name: 'unpack',
    command: ['skillgate', 'unpack', ...configMaps.map((name) => `/packed/${name}`), '--to', '/skills'],
    volumeMounts: [
      { name: 'skills', mountPath: '/skills' },
      ...configMaps.map((name) => ({ name, mountPath: `/packed/${name}` })),
    ],
  };
  const sidecar = { ...unpack, command: [...unpack.command, '--watch'], restartPolicy: 'Always' };
  const volumes = [{ name: 'skills', emptyDir: {} }, ...configMaps.map((name) => ({ name, configMap: { name } }))];
  return startAgent(tenant, volumes, { initContainers: [watch ? sidecar : unpack] });
}
