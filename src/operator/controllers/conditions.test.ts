import { expect, test } from 'vitest';
import { conditionsFor } from './conditions.ts';

const outcome = (state, message = 'text') => ({ state, reason: 'Reason', message });

test.each([
  ['ready', 'Ready=True'],
  ['progressing', 'Ready=Unknown,Reconciling=True'],
  ['retrying', 'Ready=False,Reconciling=True'],
  ['stalled', 'Ready=False,Stalled=True'],
])('%s is %s', (state, expected) => {
  expect(
    conditionsFor(outcome(state), 1)
      .map(({ type, status }) => `${type}=${status}`)
      .join(),
  ).toBe(expected);
});

test('the time of a transition moves only with its status', () => {
  const before = conditionsFor(outcome('progressing'), 1).map((each) => ({ ...each, lastTransitionTime: 'then' }));
  expect(conditionsFor(outcome('retrying'), 2, before)).toMatchObject([
    { lastTransitionTime: expect.stringMatching(/T\d\d:\d\d:\d\dZ$/), observedGeneration: 2 },
    { lastTransitionTime: 'then', observedGeneration: 2 },
  ]);
});

test('a message is bounded and printable', () => {
  expect(conditionsFor(outcome('ready', '\x1b\n'.repeat(5000)), 1)[0].message).toMatch(/^\P{Cc}{1,2001}$/u);
});
