import { setImmediate as turn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Locks, Turns } from './turns.ts';

const signal = () => new AbortController().signal;

test.each([1, 2])('%i places go to each queue in turn', async (places) => {
  const turns = new Turns(places);
  const order: string[] = [];
  let [running, most] = [0, 0];
  const run = (queue: string) =>
    turns.run(queue, signal(), async () => {
      order.push(queue);
      most = Math.max(most, ++running);
      await turn();
      running -= 1;
    });
  await Promise.all([...'x'.repeat(places), ...'aaabbc'].map(run));
  expect([order.slice(places).join(''), most]).toEqual(['abcaba', places]);
});

test('a failed task frees its place', async () => {
  const turns = new Turns(1);
  await expect(turns.run('a', signal(), () => Promise.reject(new Error('broken')))).rejects.toThrow('broken');
  expect(await turns.run('a', signal(), async () => 'next')).toBe('next');
});

test('an aborted waiter never runs and holds nobody up', async () => {
  const turns = new Turns(1);
  const abort = new AbortController();
  const task = vi.fn(async () => 'ran');
  const results = Promise.allSettled([
    turns.run('a', signal(), () => turn('first')),
    turns.run('b', abort.signal, task),
    turns.run('b', AbortSignal.abort('early'), task),
    turns.run('c', signal(), async () => 'last'),
  ]);
  abort.abort('late');
  expect(await results).toMatchObject([{ value: 'first' }, { reason: 'late' }, { reason: 'early' }, { value: 'last' }]);
  expect(task).not.toHaveBeenCalled();
});

test('a lock admits one task for each key, through failures, aborts and latecomers', async () => {
  const locks = new Locks();
  const log: string[] = [];
  const run = (name: string, given = signal()) =>
    locks.run(name[0], given, async () => {
      log.push(`+${name}`);
      await turn();
      log.push(`-${name}`);
      throw new Error(name);
    });
  const first = run('a1');
  await Promise.allSettled([run('a2', AbortSignal.abort()), run('a3'), run('b1'), first.catch(() => run('a4'))]);
  expect(log.slice(0, 2)).toEqual(['+a1', '+b1']);
  expect(log.filter((line) => line.includes('a')).join('')).toBe('+a1-a1+a3-a3+a4-a4');
});
