// The OOM-score settings in this file let all three programs run without CAP_SYS_RESOURCE.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { POD_NETWORK } from '../../addresses.ts';
import { CNI_CONFIG } from '../../agent/network.ts';
import { KUBELET_SETTINGS } from '../../kubernetes-settings.ts';
import { waitUntil } from '../../wait.ts';
import { daemon, flags } from './daemon.ts';
import { ADMIN_KUBECONFIG, NODE_ADDRESS, PAUSE_IMAGE } from './options.ts';

const CONTAINERD_CONFIG = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${PAUSE_IMAGE}"
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  cni.bin_dir = "/usr/lib/cni"
`;

export async function startContainerd(): Promise<void> {
  await writeFile('containerd.toml', CONTAINERD_CONFIG);
  daemon('containerd', ['containerd', '--config=containerd.toml']);
  await waitUntil('containerd', () => existsSync('/run/containerd/containerd.sock'));
}

export async function startKubelet(state: string): Promise<void> {
  // The kubelet looks at the Pod network every five seconds, so it is ready soonest if the first look succeeds.
  await waitUntil('the agent to set up the Pod network', () => existsSync(CNI_CONFIG));
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    ...KUBELET_SETTINGS,
    cgroupDriver: 'cgroupfs',
    oomScoreAdj: 0,
    failSwapOn: false,
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
    volumePluginDir: '/run/flex-volumes',
    authentication: { x509: { clientCAFile: join(state, 'pki/ca.crt') } },
  };
  const proxy = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    mode: 'iptables',
    oomScoreAdj: 0,
    clusterCIDR: POD_NETWORK,
    clientConnection: { kubeconfig: join(state, ADMIN_KUBECONFIG) },
    conntrack: { maxPerCore: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
  };
  await writeFile('kubelet.json', JSON.stringify(kubelet));
  await writeFile('kube-proxy.json', JSON.stringify(proxy));
  const options = { config: 'kubelet.json', kubeconfig: join(state, 'kubelet.conf'), 'node-ip': NODE_ADDRESS };
  daemon('kubelet', ['kubelet', ...flags(options)]);
  daemon('kube-proxy', ['kube-proxy', '--config=kube-proxy.json']);
}
