import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Schedule } from './schedule.ts';

const HOUR = 3_600_000;
const install = (spec: object = { interval: '1h' }) => ({ metadata: { uid: 'u' }, spec });

beforeEach(() => void vi.useFakeTimers({ now: 1e12 }));
afterEach(() => void vi.useRealTimers());

test('a check falls due once in each interval, and stays due until it is made', () => {
  const schedule = new Schedule();
  const moments = [1, 2].map(() => {
    schedule.markChecked('u', Date.now());
    vi.advanceTimersByTime(schedule.msUntilNext(install(), 'r') - 10);
    expect(schedule.dueSince(install(), 'r')).toBeUndefined();
    vi.advanceTimersByTime(1000);
    return schedule.dueSince(install(), 'r');
  });
  expect(moments[1] - moments[0]).toBe(HOUR);
});

test.each([
  [30_000, true],
  [90_000, false],
])('a restart %i ms after a check fell due makes up for it: %s', (late, expected) => {
  vi.advanceTimersByTime(new Schedule().msUntilNext(install(), 'r') + late);
  expect(new Schedule().dueSince(install(), 'r') !== undefined).toBe(expected);
});

test('sources are spread over the interval', () => {
  const waits = Array.from({ length: 100 }, (_, n) => new Schedule().msUntilNext(install(), `r${n}`));
  expect(new Set(waits.map((wait) => Math.floor((wait / HOUR) * 10))).size).toBe(10);
});

test.each([{}, { interval: '1s', suspend: true }])('%j is never due', (spec) => {
  const schedule = new Schedule();
  expect([schedule.dueSince(install(spec), 'r'), schedule.msUntilNext(install(spec), 'r')]).toEqual([
    undefined,
    undefined,
  ]);
});
