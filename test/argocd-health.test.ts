import { beforeAll, describe, expect, test } from 'vitest';
import { conditionsFor, type Outcome } from '../src/operator/controllers/conditions.ts';
import { tool } from './cluster/tools.ts';
import { argoHealth } from './support/argocd-health.ts';

const OUTCOMES = {
  published: { state: 'ready', reason: 'Published', message: '1 skill in ConfigMap "documents"' },
  pulling: { state: 'progressing', reason: 'Progressing', message: 'waiting for a Pod to do its job' },
  retrying: { state: 'retrying', reason: 'SandboxUnavailable', message: 'the quota is used up' },
  refused: { state: 'stalled', reason: 'SourceNotAllowed', message: 'host "bücher.example" is not in allowedHosts' },
  firstDraft: { state: 'stalled', reason: 'ApprovalPending', message: 'a draft waits for review' },
  unapproved: { state: 'stalled', reason: 'ApprovalRequired', message: 'ask a cluster admin' },
  neverApplied: { state: 'stalled', reason: 'Suspended', message: 'this spec has not been applied' },
} satisfies Record<string, Outcome>;
const NAMES = Object.keys(OUTCOMES);

const WAITING = { status: 'Progressing', message: 'Waiting for Skillgate to act on this spec' };
const deletionTimestamp = '2026-01-01T00:00:00Z';

function install(name, { metadata = {}, spec = {} } = {}) {
  return {
    metadata: { generation: 2, ...metadata },
    spec: { suspend: false, ...spec },
    status: { observedGeneration: 2, conditions: conditionsFor(OUTCOMES[name], 2) },
  };
}

const explained = (status, name) => ({ status, message: `${OUTCOMES[name].reason}: ${OUTCOMES[name].message}` });

// The first run installs the interpreter.
beforeAll(async () => void (await tool('lua')), 300_000);

describe("Argo CD's health check", () => {
  test.for([
    ['published', 'Healthy'],
    ['pulling', 'Progressing'],
    ['retrying', 'Progressing'],
    ['refused', 'Degraded'],
    ['unapproved', 'Degraded'],
    ['firstDraft', 'Suspended'],
  ])('calls an install that is %s %s, and says why', async ([name, status]) => {
    expect(await argoHealth(install(name))).toEqual(explained(status, name));
  });

  test.for([undefined, {}, { observedGeneration: -1 }, { observedGeneration: 2 }])(
    'waits while the status is %j',
    async (status) => {
      expect(await argoHealth({ ...install('published'), status })).toEqual(WAITING);
    },
  );

  test.for(NAMES)('waits when only an earlier spec was %s', async (name) => {
    expect(await argoHealth(install(name, { metadata: { generation: 3 } }))).toEqual(WAITING);
  });

  test.for(['published', 'refused', 'neverApplied'])('calls a suspended install that is %s Suspended', async (name) => {
    expect(await argoHealth(install(name, { spec: { suspend: true } }))).toEqual(explained('Suspended', name));
  });

  test.for([
    ['published', { status: 'Progressing', message: 'Being deleted' }],
    ['pulling', { status: 'Progressing', message: 'Being deleted' }],
    ['retrying', explained('Progressing', 'retrying')],
    ['refused', explained('Degraded', 'refused')],
  ])('follows a deletion that is %s, suspended or not', async ([name, health]) => {
    for (const suspend of [false, true]) {
      expect(await argoHealth(install(name, { metadata: { deletionTimestamp }, spec: { suspend } }))).toEqual(health);
    }
  });

  test('does not blame a deletion for a failure from before it', async () => {
    const health = await argoHealth(install('refused', { metadata: { deletionTimestamp, generation: 3 } }));
    expect(health).toEqual({ status: 'Progressing', message: 'Being deleted' });
  });
});
