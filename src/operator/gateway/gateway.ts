import { Failure } from '../../api/failure.ts';
import { quote } from '../../api/printable.ts';
import { formatBytes, MIB } from '../../api/units.ts';
import { invalidStream } from '../../bundle/boundary.ts';
import { type Bytes, readAtMost } from '../../bundle/bytes.ts';
import { PATHS } from '../../job/protocol.ts';
import { authorizeRedirect, type Grant } from '../../policy/authorize.ts';
import { parseAddress } from '../../source/address.ts';
import { repositoryAt } from '../../source/repository.ts';
import type { Route } from '../../source/routes.ts';
import type { PodRequest } from '../jobs/job.ts';
import { networkFailure, statusFailure } from './faults.ts';
import type { Upstream } from './upstream.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
// Room to ask for every file that a job may hold.
const MAX_REQUEST_BYTES = 4 * MIB;

/** Sees a request's body, and may watch its reply go by. */
type Tap = (body: Buffer, reply: Bytes) => Bytes;

/** One job's way out. The sandbox picks a route of its grant and a body; the URL and the headers are ours. */
export class Gateway {
  /** The source's name, and each that it has redirected to. A deny rule counts for all of them. */
  readonly repositories: string[];
  private readonly grant: Grant;
  private readonly upstream: Upstream;
  private sourceUrl: string;
  private downloaded = 0;

  constructor(grant: Grant, upstream: Upstream) {
    this.grant = grant;
    this.upstream = upstream;
    this.sourceUrl = grant.source.url;
    this.repositories = [grant.source.name];
  }

  async serve(
    { method, path, body: content }: PodRequest,
    signal: AbortSignal,
    tap: Tap = (_, reply) => reply,
  ): Promise<Bytes> {
    const route = this.grant.routes.find((route) => route.method === method && PATHS.source + route.path === path);
    if (!route)
      throw invalidStream(`the sandbox asked for ${quote(`${method} ${path}`)}, which its grant does not allow`);
    if (route.method === 'GET') return this.fetch(route, undefined, signal);
    // Held whole, because a redirect sends it again.
    const body = await readAtMost(content, MAX_REQUEST_BYTES);
    if (!body) throw invalidStream(`the sandbox sent a request of over ${formatBytes(MAX_REQUEST_BYTES)}`);
    return tap(body, await this.fetch(route, body, signal));
  }

  async fetch(route: Route, body: Buffer | undefined, signal: AbortSignal): Promise<Bytes> {
    const { source, policy } = this.grant;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const url = new URL(this.sourceUrl + route.path);
      const response = await this.upstream
        .request(url, policy, { method: route.method, headers: route.headers, body, signal })
        .catch((error: unknown) => Promise.reject(networkFailure(url.hostname, error)));
      if (response.statusCode === 200) return this.counted(response.body, url.hostname);

      response.body.dump().catch(() => {});
      const { location } = response.headers;
      if (
        !REDIRECTS.includes(response.statusCode) ||
        typeof location !== 'string' ||
        !URL.canParse(location, url.href)
      ) {
        throw statusFailure(source.name, response.statusCode, response.headers);
      }
      // A repository that has moved stays moved for the rest of the job.
      this.sourceUrl = authorizeRedirect(this.grant, route, new URL(location, url));
      const { host, segments } = parseAddress(this.sourceUrl);
      const { name } = repositoryAt(host, segments);
      if (!this.repositories.includes(name) && this.repositories.push(name) > MAX_REDIRECTS + 1) break;
    }
    throw new Failure('SourceUnavailable', `${source.name} redirects more than ${MAX_REDIRECTS} times`);
  }

  private async *counted(body: Bytes, host: string): AsyncGenerator<Buffer> {
    const { name, spec } = this.grant.policy;
    try {
      for await (const chunk of body) {
        this.downloaded += chunk.length;
        if (this.downloaded > spec.limits.download) {
          throw new Failure(
            'LimitExceeded',
            `the download passed limits.download (${formatBytes(spec.limits.download)}) of SkillSourcePolicy ` +
              `${quote(name)}; name fewer skills, or ask a cluster admin to raise it`,
          );
        }
        yield chunk;
      }
    } catch (error) {
      throw networkFailure(host, error);
    }
  }
}
