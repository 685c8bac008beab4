import { expect, test } from 'vitest';
import { selects } from './selector.ts';

test.each([
  ['In', [true, false, false]],
  ['NotIn', [false, true, true]],
  ['Exists', [true, true, false]],
  ['DoesNotExist', [false, false, true]],
] as const)('%s on a listed value, another value and no label', (operator, expected) => {
  const selector = { matchLabels: {}, matchExpressions: [{ key: 'app', operator, values: ['web'] }] };
  const results = ['web', 'db', undefined].map((app) => selects(selector, app ? { app } : {}));
  expect(results).toEqual(expected);
});

test('every term must match', () => {
  const matchExpressions = [{ key: 'tier', operator: 'Exists' as const, values: [] }];
  const selector = { matchLabels: { app: 'web' }, matchExpressions };
  expect(selects(selector, { app: 'web', tier: '' })).toBe(true);
  expect(selects(selector, { app: 'web' })).toBe(false);
  expect(selects(selector, { app: 'db', tier: '' })).toBe(false);
});
