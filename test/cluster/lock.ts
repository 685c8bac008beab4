import { mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { paths } from './paths.ts';
import { waitUntil } from './wait.ts';

/** Runs `work` in one process at a time: test files run in parallel, and share one cluster and one cache. */
export async function withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
  const folder = join(paths.root, 'locks');
  const lock = join(folder, name);
  mkdirSync(folder, { recursive: true });
  await waitUntil(`the process named by ${lock}`, () => take(lock), 20 * 60_000);
  try {
    return await work();
  } finally {
    rmSync(lock, { force: true });
  }
}

// A symlink is created together with its content, so a lock never lacks its owner.
function take(lock: string): boolean {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch {
    if (!isAlive(Number(readlinkSync(lock)))) rmSync(lock, { force: true });
    return false;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
