import { afterEach, expect, test, vi } from 'vitest';
import { backOffMs } from './back-off.ts';

afterEach(() => vi.restoreAllMocks());

test.each([
  [1, 0, 100],
  [3, 0, 400],
  [3, 0.5, 450],
  [5, 0, 1000],
  [5000, 1, 1250],
])('failure %i with chance %d waits %i ms', (failures, chance, ms) => {
  vi.spyOn(Math, 'random').mockReturnValue(chance);
  expect(backOffMs(failures, 100, 1000)).toBe(ms);
});
