// NetworkPolicy objects to nftables, for IPv4.
import type { ContainerPort, Labels, NetworkPolicy, Peer, Port } from './objects.ts';
import { selects } from './selector.ts';

/** A Pod that has an address. */
export interface Endpoint {
  address: string;
  namespace: string;
  namespaceLabels: Labels;
  labels: Labels;
  ports: ContainerPort[];
  /** No policy restricts it, though the policies of other Pods still judge it. */
  exempt?: boolean;
}

export interface Network {
  policies: NetworkPolicy[];
  endpoints: Endpoint[];
  /** An address in this range is cut off until it is an endpoint, so a new Pod cannot outrun its rules. */
  closedRange?: string;
}

const DIRECTIONS = {
  Ingress: { self: 'ip daddr', peer: 'ip saddr' },
  Egress: { self: 'ip saddr', peer: 'ip daddr' },
};
type Direction = keyof typeof DIRECTIONS;

/**
 * A script that replaces the table in one transaction. `input` covers a Pod's way to addresses on the node.
 * Nothing hooks `output`, so the node reaches every Pod, as probes need.
 */
export function translate(network: Network): string {
  const established = 'ct state established,related accept';
  const chains = {
    egress: rulesFor('Egress', network),
    ingress: rulesFor('Ingress', network),
    forward: ['type filter hook forward priority -5;', established, 'jump egress', 'jump ingress'],
    input: ['type filter hook input priority -5;', established, 'iif lo accept', 'jump egress'],
  };
  const body = Object.entries(chains).flatMap(([name, rules]) => [`chain ${name} {`, ...rules, '}']);
  const table = 'table ip network_policy';
  return [`add ${table}`, `flush ${table}`, `${table} {`, ...body, '}', ''].join('\n');
}

/** Policies add up: what any of them allows returns early, and the rest of a selected Pod's traffic is dropped. */
export function rulesFor(direction: Direction, { policies, endpoints, closedRange }: Network): string[] {
  const { self, peer } = DIRECTIONS[direction];
  const rules: string[] = [];
  const isolated: Endpoint[] = [];
  for (const { metadata, spec } of policies.filter((policy) => policy.spec.policyTypes.includes(direction))) {
    const subjects = endpoints.filter(
      (pod) => !pod.exempt && pod.namespace === metadata.namespace && selects(spec.podSelector, pod.labels),
    );
    if (subjects.length === 0) continue;
    isolated.push(...subjects);
    for (const rule of direction === 'Ingress' ? spec.ingress : spec.egress) {
      const peers = anyOf('from' in rule ? rule.from : rule.to, (one) =>
        peerMatches(one, peer, metadata.namespace, endpoints),
      );
      const ports = anyOf(rule.ports, (port) => portMatches(port, direction === 'Ingress' ? subjects : endpoints));
      for (const peerMatch of peers) {
        for (const portMatch of ports) rules.push(line(self, set(subjects), peerMatch, portMatch, 'return'));
      }
    }
  }
  if (isolated.length > 0) rules.push(line(self, set(isolated), 'drop'));
  if (closedRange)
    rules.push(line(self, closedRange, endpoints.length > 0 ? `${self} != ${set(endpoints)}` : '', 'drop'));
  return rules;
}

/** An empty list matches everything, while a list of items that match nothing matches nothing. */
function anyOf<T>(items: T[], matches: (item: T) => string[]): string[] {
  return items.length === 0 ? [''] : items.flatMap(matches);
}

function peerMatches(peer: Peer, field: string, namespace: string, endpoints: Endpoint[]): string[] {
  const { ipBlock, namespaceSelector, podSelector } = peer;
  if (ipBlock) {
    if (ipBlock.cidr.includes(':')) return [];
    return [line(field, ipBlock.cidr, ...ipBlock.except.map((range) => `${field} != ${range}`))];
  }
  const pods = endpoints.filter(
    (pod) =>
      (namespaceSelector ? selects(namespaceSelector, pod.namespaceLabels) : pod.namespace === namespace) &&
      (!podSelector || selects(podSelector, pod.labels)),
  );
  return pods.length > 0 ? [line(field, set(pods))] : [];
}

function portMatches({ protocol, port, endPort }: Port, destinations: Endpoint[]): string[] {
  const name = protocol.toLowerCase();
  if (port === undefined) return [`ip protocol ${name}`];
  if (typeof port === 'number') return [`${name} dport ${endPort && endPort > port ? `${port}-${endPort}` : port}`];
  // A name can stand for a different number in each Pod.
  return destinations.flatMap(({ address, ports }) =>
    ports
      .filter((declared) => declared.name === port && declared.protocol === protocol)
      .map(({ containerPort }) => `ip daddr ${address} ${name} dport ${containerPort}`),
  );
}

const set = (pods: Endpoint[]) => `{ ${[...new Set(pods.map((pod) => pod.address))].sort().join(', ')} }`;
const line = (...parts: string[]) => parts.filter(Boolean).join(' ');
