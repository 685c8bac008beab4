// What both providers set, so that a test cannot tell them apart.
import { DNS_ADDRESS } from './addresses.ts';

export const KUBELET_SETTINGS = {
  maxPods: 250,
  clusterDNS: [DNS_ADDRESS],
  clusterDomain: 'cluster.local',
  resolvConf: '',
};

// MutatingAdmissionPolicy lets a test play a mutating webhook.
export const FEATURE_GATES = { MutatingAdmissionPolicy: true };
export const RUNTIME_CONFIG = { 'admissionregistration.k8s.io/v1beta1': 'true' };
