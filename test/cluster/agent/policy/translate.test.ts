import { describe, expect, test } from 'vitest';
import { NetworkPolicy } from './objects.ts';
import { type Endpoint, rulesFor, translate } from './translate.ts';

function pod(address: string, namespace: string, app: string, http?: number): Endpoint {
  const ports = http ? [{ name: 'http', containerPort: http, protocol: 'TCP' as const }] : [];
  return { address, namespace, namespaceLabels: { team: namespace }, labels: { app }, ports };
}

const web = pod('10.0.0.1', 'a', 'web', 8080);
const db = pod('10.0.0.2', 'a', 'db');
const otherWeb = pod('10.0.0.3', 'b', 'web', 9090);
const endpoints = [web, db, otherWeb];

const app = (name: string) => ({ matchLabels: { app: name } });
const policy = (spec: object) => NetworkPolicy.parse({ metadata: { uid: '1', namespace: 'a' }, spec });
const dbEgress = (...egress: object[]) => policy({ podSelector: app('db'), policyTypes: ['Egress'], egress });
const DB = 'ip saddr { 10.0.0.2 }';

describe('isolation', () => {
  test('nothing is dropped without a policy', () => {
    expect(translate({ policies: [], endpoints })).not.toContain('drop');
  });

  test('a policy isolates the Pods of its own namespace, in its own directions', () => {
    const network = { policies: [policy({ policyTypes: ['Ingress'] })], endpoints };
    expect(rulesFor('Ingress', network)).toEqual(['ip daddr { 10.0.0.1, 10.0.0.2 } drop']);
    expect(rulesFor('Egress', network)).toEqual([]);
  });

  test('policies add up', () => {
    expect(rulesFor('Egress', { policies: [dbEgress(), dbEgress({})], endpoints })).toEqual([
      `${DB} return`,
      `${DB} drop`,
    ]);
  });

  test('an exempt Pod is unrestricted, and is still a peer', () => {
    const policies = [policy({ policyTypes: ['Ingress'], ingress: [{ from: [{ podSelector: app('db') }] }] })];
    expect(rulesFor('Ingress', { policies, endpoints: [web, { ...db, exempt: true }] })).toEqual([
      'ip daddr { 10.0.0.1 } ip saddr { 10.0.0.2 } return',
      'ip daddr { 10.0.0.1 } drop',
    ]);
  });

  test('unknown addresses in the closed range are cut off', () => {
    const network = { policies: [], closedRange: '10.0.0.0/24' };
    expect(rulesFor('Egress', { ...network, endpoints: [] })).toEqual(['ip saddr 10.0.0.0/24 drop']);
    expect(rulesFor('Egress', { ...network, endpoints: [db] })).toEqual([
      'ip saddr 10.0.0.0/24 ip saddr != { 10.0.0.2 } drop',
    ]);
  });
});

test.each<[string, object, string[]]>([
  ['Pods of the own namespace', { to: [{ podSelector: app('web') }] }, ['ip daddr { 10.0.0.1 }']],
  ['a namespace', { to: [{ namespaceSelector: { matchLabels: { team: 'b' } } }] }, ['ip daddr { 10.0.0.3 }']],
  [
    'Pods of any namespace',
    { to: [{ namespaceSelector: {}, podSelector: app('web') }] },
    ['ip daddr { 10.0.0.1, 10.0.0.3 }'],
  ],
  ['nothing if no Pod matches', { to: [{ podSelector: app('none') }] }, []],
  [
    'a block with holes',
    { to: [{ ipBlock: { cidr: '10.0.0.0/8', except: ['10.1.0.0/16'] } }] },
    ['ip daddr 10.0.0.0/8 ip daddr != 10.1.0.0/16'],
  ],
  ['nothing for an IPv6 block', { to: [{ ipBlock: { cidr: '::/0' } }] }, []],
  [
    'ports and ranges',
    {
      ports: [
        { port: 53, protocol: 'UDP' },
        { port: 80, endPort: 90 },
      ],
    },
    ['udp dport 53', 'tcp dport 80-90'],
  ],
  ['a whole protocol', { ports: [{ protocol: 'UDP' }] }, ['ip protocol udp']],
  [
    'a named port of each Pod',
    { ports: [{ port: 'http' }] },
    ['ip daddr 10.0.0.1 tcp dport 8080', 'ip daddr 10.0.0.3 tcp dport 9090'],
  ],
  ['nothing for a name of another protocol', { ports: [{ port: 'http', protocol: 'UDP' }] }, []],
  [
    'a peer only on its port',
    { to: [{ podSelector: app('web') }], ports: [{ port: 80 }] },
    ['ip daddr { 10.0.0.1 } tcp dport 80'],
  ],
])('an egress rule allows %s', (_name, rule, matches) => {
  expect(rulesFor('Egress', { policies: [dbEgress(rule)], endpoints })).toEqual([
    ...matches.map((match) => `${DB} ${match} return`),
    `${DB} drop`,
  ]);
});
