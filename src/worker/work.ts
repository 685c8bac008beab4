import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Failure, messageOf, type Problem } from '../api/failure.ts';
import { printable } from '../api/printable.ts';
import { type Invitation, PATHS } from '../job/protocol.ts';
import { pullJobSchema } from '../job/pull.ts';
import { Channel } from './channel.ts';
import { pull } from './jobs/pull.ts';
import { ObjectStore } from './trees/git/objects.ts';
import { openGitSource } from './trees/git/tree.ts';

/** A Pod's whole life: dial in, prove isolation, do one job, answer. */
export async function work(invitation: Invitation): Promise<void> {
  const channel = await Channel.dial(invitation);
  const offered = channel.proveAndTakeJob();
  // Git starts while the proof waits.
  const objects = new ObjectStore(mkdtempSync(join(tmpdir(), 'git-')));
  try {
    const job = pullJobSchema.parse(await offered);
    const source = await openGitSource(job, (route, body) => channel.fetch(route, body), objects);
    await channel.post(PATHS.answer, await pull(job, source));
  } catch (error) {
    const problem: Problem = {
      reason: error instanceof Failure ? error.reason : 'SandboxFailed',
      message: printable(error instanceof Failure ? error.message : `the worker failed: ${messageOf(error)}`),
    };
    await channel.post(PATHS.failure, [Buffer.from(JSON.stringify(problem))]);
  } finally {
    objects.close();
    channel.close();
  }
}
