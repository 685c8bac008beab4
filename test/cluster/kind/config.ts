import { stringify } from 'yaml';
import { CONTROL_PORT, POD_NETWORK, SERVICE_NETWORK } from '../addresses.ts';
import { FEATURE_GATES, KUBELET_SETTINGS, RUNTIME_CONFIG } from '../kubernetes-settings.ts';
import { paths } from '../paths.ts';

export const NODE_STATE = '/test-cluster/state';
export const NODE_HOSTS = '/test-cluster/hosts';

export function kindConfig(controlPort: number): string {
  return stringify({
    apiVersion: 'kind.x-k8s.io/v1alpha4',
    kind: 'Cluster',
    featureGates: FEATURE_GATES,
    runtimeConfig: RUNTIME_CONFIG,
    // kind's own network plugin enforces NetworkPolicy, but cannot be switched off or made late.
    networking: { disableDefaultCNI: true, podSubnet: POD_NETWORK, serviceSubnet: SERVICE_NETWORK },
    kubeadmConfigPatches: [stringify({ kind: 'KubeletConfiguration', ...KUBELET_SETTINGS })],
    nodes: [
      {
        role: 'control-plane',
        extraMounts: [
          { hostPath: paths.state, containerPath: NODE_STATE },
          { hostPath: paths.hosts, containerPath: NODE_HOSTS, readOnly: true },
        ],
        extraPortMappings: [{ listenAddress: '127.0.0.1', hostPort: controlPort, containerPort: CONTROL_PORT }],
      },
    ],
  });
}
