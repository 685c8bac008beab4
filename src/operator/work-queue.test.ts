import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { type Next, WorkQueue } from './work-queue.ts';

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  vi.spyOn(Math, 'random').mockReturnValue(0);
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Each run takes `runMs` and ends with the next of `results`. */
function queueOf(results: (Next | Error)[], runMs = 0) {
  const runs: { key: string; at: number; signal: AbortSignal }[] = [];
  const onError = vi.fn();
  const queue = new WorkQueue(async (key, signal) => {
    runs.push({ key, at: Date.now(), signal });
    const result = results.shift() ?? {};
    if (runMs > 0) await new Promise((resolve) => setTimeout(resolve, runMs));
    signal.throwIfAborted();
    if (result instanceof Error) throw result;
    return result;
  }, onError);
  const starts = () => vi.runAllTimersAsync().then(() => runs.map(({ at }) => at));
  return { queue, runs, onError, starts };
}
const retry = { retry: true };

test.each<[string, Next[], number[]]>([
  ['success ends the work', [], [0]],
  ['failures back off', [retry, retry, retry], [0, 1000, 3000, 7000]],
  ['success resets the back-off', [retry, retry, { afterMs: 10 }, retry], [0, 1000, 3000, 3010, 4010]],
  ['a longer wait overrides the back-off', [{ retry: true, afterMs: 5000 }], [0, 5000]],
  ['a shorter one does not', [{ retry: true, afterMs: 5 }], [0, 1000]],
  ['a wait too long for a timer does not fire at once', [{ afterMs: 2 ** 40 }], [0, 2 ** 31 - 1]],
])('%s', async (_, results, expected) => {
  const { queue, starts } = queueOf(results);
  queue.add('a');
  expect(await starts()).toEqual(expected);
});

test('it never gives up, and waits five minutes at most', async () => {
  const { queue, starts } = queueOf(Array(30).fill(retry));
  queue.add('a');
  const [last = 0, next = 0] = (await starts()).slice(29);
  expect(next - last).toBe(300_000);
});

test('requests during a run become one more run, and other keys do not wait', async () => {
  const { queue, runs, starts } = queueOf([], 10);
  for (const key of 'aaaba') queue.add(key);
  await starts();
  expect(runs.map(({ key, at }) => `${key}@${at}`)).toEqual(['a@0', 'b@0', 'a@10']);
});

test('an error is reported and retried', async () => {
  const error = new Error('broken');
  const { queue, onError, starts } = queueOf([error]);
  queue.add('a');
  expect(await starts()).toEqual([0, 1000]);
  expect(onError.mock.calls).toEqual([['a', error]]);
});

test.each([
  ['add', 2500],
  ['restart', 1500],
] as const)('%s replaces a pending retry, and the next comes at %i', async (method, next) => {
  const { queue, starts } = queueOf([retry, retry]);
  queue.add('a');
  await vi.advanceTimersByTimeAsync(500);
  queue[method]('a');
  expect(await starts()).toEqual([0, 500, next]);
});

test('restart aborts the run without a report, and waits for its end', async () => {
  const { queue, runs, onError, starts } = queueOf([], 10);
  queue.add('a');
  queue.restart('a');
  expect(await starts()).toEqual([0, 10]);
  expect(runs.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  expect(onError).not.toHaveBeenCalled();
});

test('stop aborts runs and drops retries and later requests', async () => {
  const { queue, runs, starts } = queueOf([retry], 10);
  queue.add('waiting');
  await vi.advanceTimersByTimeAsync(20);
  queue.add('running');
  queue.stop();
  queue.add('late');
  expect(await starts()).toEqual([0, 20]);
  expect(runs[1]?.signal.aborted).toBe(true);
});
