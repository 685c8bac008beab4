import { expect, test } from 'vitest';
import { policySpecSchema } from '../api/skill-source-policy.ts';
import { type AnyPolicy, governingPolicy, policiesSelecting } from './governing.ts';

const policy = (name: string, fields: object = {}): AnyPolicy => ({
  name,
  spec: policySpecSchema.parse({ allowedHosts: [], ...fields }),
});
const govern = (policies: AnyPolicy[]) => governingPolicy(policiesSelecting(policies, { team: 'a' }), 'tenant');
const where = (key: string, operator: string, values?: string[]) => ({ matchExpressions: [{ key, operator, values }] });
const elsewhere = { namespaceSelector: { matchLabels: { team: 'b' } } };

test.each([
  [{}, true],
  [{ matchLabels: { team: 'a' } }, true],
  [{ matchLabels: { team: 'a', tier: '' } }, false],
  [where('team', 'In', ['a', 'b']), true],
  [where('tier', 'In', ['']), false],
  [where('team', 'NotIn', ['a']), false],
  [where('tier', 'NotIn', ['a']), true],
  [where('team', 'Exists'), true],
  [where('constructor', 'Exists'), false],
  [where('tier', 'DoesNotExist'), true],
  [{ matchLabels: { team: 'a' }, ...where('team', 'DoesNotExist') }, false],
])('%j selects team=a: %s', (namespaceSelector, selected) => {
  expect(policiesSelecting([policy('p', { namespaceSelector })], { team: 'a' })).toHaveLength(Number(selected));
});

test('the highest that selects the namespace governs, whatever ties below it', () => {
  const top = policy('top', { priority: 1 });
  expect(govern([policy('a'), policy('b'), top, policy('other', { priority: 9, ...elsewhere })])).toBe(top);
});

test.each([
  ['NoPolicy', [policy('other', elsewhere)], 'namespace "tenant"'],
  ['PolicyConflict', [policy('b'), policy('a')], '"a", "b"'],
  ['InvalidPolicy', [policy('lax'), { ...policy('strict', { priority: 1 }), error: 'bad size' }], '"strict": bad size'],
])('%s', (reason, policies, text) => {
  expect(() => govern(policies)).toThrow(expect.objectContaining({ reason, message: expect.stringContaining(text) }));
});
