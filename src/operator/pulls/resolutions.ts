import { LRUCache } from 'lru-cache';
import { Failure, type Reason } from '../../api/failure.ts';
import type { Grant } from '../../policy/authorize.ts';
import type { RefChecks } from './ref-checks.ts';

/** What a ref stood for while the source's refs had this hash. */
export interface Resolution {
  revision: string;
  refsHash?: string;
}

// The same refs would only fail in the same way again.
const OF_THE_CONTENT: Reason[] = [
  'AmbiguousRef',
  'InvalidSource',
  'LimitExceeded',
  'PathNotFound',
  'RefNotFound',
  'UnsafeLink',
];
// The operator's own request meets these too.
const OF_THE_REPOSITORY: Reason[] = ['AuthenticationRequired', 'RepositoryNotFound'];

/** Remembers how each request's last pull ended, so that asking again costs a Pod only if the source has changed. */
export class Resolutions {
  private readonly last = new LRUCache<string, Resolution | { failure: Failure; refsHash?: string }>({ max: 2000 });
  private readonly checks: RefChecks;

  constructor(checks: RefChecks) {
    this.checks = checks;
  }

  succeeded(key: string, resolution: Resolution): void {
    this.last.set(key, resolution);
  }

  failed(key: string, failure: unknown, refsHash: string | undefined): void {
    if (!(failure instanceof Failure)) return;
    if (OF_THE_REPOSITORY.includes(failure.reason)) this.last.set(key, { failure });
    else if (OF_THE_CONTENT.includes(failure.reason) && refsHash) this.last.set(key, { failure, refsHash });
  }

  /** Undefined where only a sandbox can tell. `own` is what the install's status recorded. */
  async resolve(
    grant: Grant,
    key: string,
    own: Resolution | undefined,
    since: number,
    signal: AbortSignal,
  ): Promise<Resolution | undefined> {
    const last = this.last.get(key);
    const known = [own, last].filter((resolution) => resolution?.refsHash);
    if (known.length === 0 && !(last && 'failure' in last)) return undefined;
    const refsHash = await this.checks.hashSince(grant, since, signal).catch((error: unknown) => {
      // With no hash on record, the server may be one that cannot answer this request at all.
      if (known.length > 0 || !(error instanceof Failure) || OF_THE_REPOSITORY.includes(error.reason)) throw error;
      return undefined;
    });
    const match = known.find((resolution) => resolution?.refsHash === refsHash);
    if (match && 'failure' in match) throw match.failure;
    return match;
  }
}
