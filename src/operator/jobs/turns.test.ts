import { setImmediate as turn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Turns } from './turns.ts';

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
