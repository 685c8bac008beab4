import { setImmediate as turn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { SharedTask } from './shared-task.ts';

function waiter() {
  const abortion = new AbortController();
  return { signal: abortion.signal, onWait: vi.fn(), leave: () => abortion.abort('left') };
}

test.each([
  [1, false, { value: 'done' }],
  [2, true, { reason: 'left' }],
])('with %i of two waiters gone, it is aborted: %s', async (leaving, isAborted, second) => {
  const [task, waiters] = [new SharedTask(() => turn('done')), [waiter(), waiter()]];
  const results = Promise.allSettled(waiters.map((each) => task.join(each)));
  for (const each of waiters.slice(0, leaving)) each.leave();
  expect([await results, task.isAborted]).toMatchObject([[{ reason: 'left' }, second], isAborted]);
});

test('a latecomer hears why the task waits, and every waiter gets its failure', async () => {
  const task = new SharedTask(async ({ onWait }) => {
    onWait('quota');
    await turn();
    onWait('image');
    throw 'broken';
  });
  const [late, gone] = [waiter(), waiter()];
  gone.leave();
  const results = await Promise.allSettled([late, gone, waiter()].map((each) => task.join(each)));
  expect(results).toMatchObject([{ reason: 'broken' }, { reason: 'left' }, { reason: 'broken' }]);
  expect([late.onWait.mock.calls, gone.onWait.mock.calls]).toEqual([[['quota'], ['image']], []]);
});
