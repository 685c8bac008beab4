import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { Failure } from '../../api/failure.ts';
import { type Bytes, head } from '../../bundle/bytes.ts';
import { fingerprint } from '../../bundle/digest.ts';
import { accessRules, type Grant } from '../../policy/authorize.ts';
import { listRefsCommand, refPrefixes } from '../../source/packets.ts';
import { UPLOAD_PACK } from '../../source/routes.ts';
import { Gateway } from '../gateway/gateway.ts';
import type { Upstream } from '../gateway/upstream.ts';
import { SharedTask } from './shared-task.ts';

const TIMEOUT_MS = 60_000;

/** The same bytes that a sandbox sends to resolve the ref, so equal replies mean an equal result. */
export function refsRequest({ source }: Grant): Buffer {
  return listRefsCommand(refPrefixes(source));
}

/** Passes a reply through, and tells its hash once it is whole. The operator never interprets it. */
export async function* hashed(reply: Bytes, onHash: (hash: string) => void): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const chunk of reply) {
    hash.update(chunk);
    yield chunk;
  }
  onHash(hash.digest('hex').slice(0, 32));
}

/** The operator's own narrow look at a source: one `ls-refs`, and no Pod. */
export class RefChecks {
  private readonly recent = new LRUCache<string, { startedAt: number; task: SharedTask<string> }>({ max: 2000 });
  private readonly upstream: Upstream;

  constructor(upstream: Upstream) {
    this.upstream = upstream;
  }

  /** A hash of the source's refs as they were at `since` or later. Installs that are due together share a request. */
  async hashSince(grant: Grant, since: number, signal: AbortSignal): Promise<string> {
    const key = fingerprint([grant.source.url, refPrefixes(grant.source), ...accessRules(grant)]);
    let check = this.recent.get(key);
    if (!check || check.startedAt < since || check.task.isAborted) {
      check = { startedAt: Date.now(), task: new SharedTask((shared) => this.check(grant, key, shared.signal)) };
      this.recent.set(key, check);
    }
    return check.task.join({ signal, onWait: () => {} });
  }

  private async check(grant: Grant, key: string, aborted: AbortSignal): Promise<string> {
    const end = new AbortController();
    const tooSlow = new Failure('Timeout', `${grant.source.name} did not list its refs within ${TIMEOUT_MS / 1000} s`);
    const timer = setTimeout(() => end.abort(tooSlow), TIMEOUT_MS);
    aborted.addEventListener('abort', () => end.abort());
    let result = '';
    try {
      const reply = await new Gateway(grant, this.upstream).fetch(UPLOAD_PACK, refsRequest(grant), end.signal);
      await head(
        hashed(reply, (hash) => {
          result = hash;
        }),
        0,
      );
      return result;
    } catch (error) {
      this.recent.delete(key);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
