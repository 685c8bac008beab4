// The fields of Kubernetes objects that decide what NetworkPolicy allows.
import { z } from 'zod';

const Labels = z.record(z.string(), z.string()).default({});
export type Labels = z.infer<typeof Labels>;

const Selector = z.object({
  matchLabels: Labels,
  matchExpressions: z
    .array(
      z.object({
        key: z.string(),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: z.array(z.string()).default([]),
      }),
    )
    .default([]),
});
export type Selector = z.infer<typeof Selector>;

const Protocol = z.enum(['TCP', 'UDP', 'SCTP']).default('TCP');

const Port = z.object({
  protocol: Protocol,
  port: z.union([z.int(), z.string()]).optional(),
  endPort: z.int().optional(),
});
export type Port = z.infer<typeof Port>;

const Peer = z.object({
  podSelector: Selector.optional(),
  namespaceSelector: Selector.optional(),
  ipBlock: z.object({ cidr: z.string(), except: z.array(z.string()).default([]) }).optional(),
});
export type Peer = z.infer<typeof Peer>;

const peers = z.array(Peer).default([]);
const ports = z.array(Port).default([]);

export const NetworkPolicy = z.object({
  metadata: z.object({ uid: z.string(), namespace: z.string() }),
  spec: z.object({
    podSelector: Selector.prefault({}),
    // The API server fills this in.
    policyTypes: z.array(z.enum(['Ingress', 'Egress'])),
    ingress: z.array(z.object({ from: peers, ports })).default([]),
    egress: z.array(z.object({ to: peers, ports })).default([]),
  }),
});
export type NetworkPolicy = z.infer<typeof NetworkPolicy>;

export const Namespace = z.object({ metadata: z.object({ uid: z.string(), name: z.string(), labels: Labels }) });
export type Namespace = z.infer<typeof Namespace>;

const ContainerPort = z.object({ name: z.string().optional(), containerPort: z.int(), protocol: Protocol });
export type ContainerPort = z.infer<typeof ContainerPort>;

const containers = z.array(z.object({ ports: z.array(ContainerPort).default([]) })).default([]);

export const Pod = z.object({
  metadata: z.object({ uid: z.string(), namespace: z.string(), labels: Labels }),
  spec: z.object({ containers, initContainers: containers }),
});
export type Pod = z.infer<typeof Pod>;
