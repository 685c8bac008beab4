import { setTimeout } from 'node:timers/promises';

/** Polls until `check` is true. A check that throws counts as false, and its last error explains a time-out. */
export async function waitUntil(
  what: string,
  check: () => boolean | Promise<boolean>,
  timeoutMs = 120_000,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  let cause: unknown;
  while (Date.now() < deadline) {
    try {
      if (await check()) return;
    } catch (error) {
      cause = error;
    }
    await setTimeout(100);
  }
  throw new Error(`waited ${timeoutMs / 1000} s for ${what}${cause ? `: ${cause}` : ''}`, { cause });
}

/** Like Promise.all, but lets all work end before it fails, so that nothing runs on after a lock is released. */
export async function together<T extends readonly unknown[] | []>(work: T) {
  await Promise.allSettled(work);
  return Promise.all(work);
}
