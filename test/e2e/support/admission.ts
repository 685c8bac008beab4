import { kube, pathOf, until } from './kube.ts';

const apiVersion = 'admissionregistration.k8s.io/v1beta1';
export const IMAGE = 'localhost/skillgate:dev';

export const CONFINED = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
export const NON_ROOT = { runAsNonRoot: true, runAsUser: 1234, seccompProfile: { type: 'RuntimeDefault' } };

/** Plays a mutating webhook: applies a CEL JSONPatch to new Pods in `namespace` for as long as `body` runs. */
export async function whileMutating(namespace, patch, body, condition = 'true') {
  const metadata = { name: `mutate-${namespace}` };
  const mark = `JSONPatch{op: 'add', path: '/spec/hostname', value: 'mutated'}`;
  const policy = {
    apiVersion,
    kind: 'MutatingAdmissionPolicy',
    metadata,
    spec: {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      },
      matchConditions: [{ name: 'applies', expression: condition }],
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression: `[${mark}, ${patch}]` } }],
    },
  };
  const binding = { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata, spec: { policyName: metadata.name } };
  const probe = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'probe', namespace, labels: { probe: 'yes' } },
    spec: {
      securityContext: NON_ROOT,
      containers: [{ name: 'probe', image: IMAGE, securityContext: CONFINED }],
      volumes: [{ name: 'scratch', emptyDir: {} }],
    },
  };
  // The API server takes a moment to notice a policy come and go.
  const isMutated = async () => (await kube.dryRun(probe)).spec.hostname === 'mutated';
  await kube.apply(policy);
  await kube.apply(binding);
  try {
    await until('the mutation to apply', () => isMutated().catch(() => false), isMutated);
    await body();
  } finally {
    await kube.delete(pathOf(binding));
    await kube.delete(pathOf(policy));
    await until('the mutation to end', async () => !(await isMutated()));
  }
}
