import type { RequestOptions } from 'node:https';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { type Dispatcher, Pool } from 'undici';
import * as z from 'zod';

const CONNECTIONS = 32;
const TIMEOUT_MS = 30_000;
const THROTTLED_TRIES = 5;
const PAGE_SIZE = '250';

export const JSON_PATCH = 'application/json-patch+json';
export const MERGE_PATCH = 'application/merge-patch+json';

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().default('') }),
  items: z
    .array(z.unknown())
    .nullable()
    .transform((items) => items ?? []),
});
const statusSchema = z.object({ message: z.string() });

export class ApiError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** For `.catch()`: the object is not there. */
export function ifMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.code === 404) return undefined;
  throw error;
}

export interface Call {
  body?: unknown;
  contentType?: string;
  accept?: string;
}

/**
 * Plain JSON over connections that are kept. The library's typed clients drop fields that they do not know,
 * shake hands anew for each request, and neither time out nor retry.
 */
export class KubeClient {
  private readonly config: KubeConfig;
  private readonly pool: Pool;

  private constructor(config: KubeConfig, pool: Pool) {
    this.config = config;
    this.pool = pool;
  }

  static async connect(config: KubeConfig): Promise<KubeClient> {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    const pool = new Pool(config.getCurrentCluster()?.server ?? '', {
      connect: { ca: options.ca, cert: options.cert, key: options.key },
      connections: CONNECTIONS,
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
      keepAliveTimeout: 60_000,
    });
    return new KubeClient(config, pool);
  }

  async call(method: Dispatcher.HttpMethod, path: string, call: Call = {}): Promise<unknown> {
    return (await this.send(method, path, call)).json();
  }

  async *pages(
    path: string,
    query: Record<string, string>,
    accept?: string,
  ): AsyncGenerator<z.infer<typeof pageSchema>> {
    let next = '';
    do {
      const search = new URLSearchParams({ ...query, limit: PAGE_SIZE, continue: next });
      const page = pageSchema.parse(await this.call('GET', `${path}?${search}`, { accept }));
      yield page;
      next = page.metadata.continue;
    } while (next !== '');
  }

  /** A response that stays open, and fails if it is silent for `silenceMs`. */
  stream(path: string, accept: string | undefined, silenceMs: number, signal: AbortSignal): Promise<Readable> {
    return this.send('GET', path, { accept }, { bodyTimeout: silenceMs, signal });
  }

  private async send(
    method: Dispatcher.HttpMethod,
    path: string,
    { body, contentType = 'application/json', accept = 'application/json' }: Call,
    extra: Partial<Dispatcher.RequestOptions> = {},
  ): Promise<Dispatcher.ResponseData['body']> {
    for (let tries = 1; ; tries++) {
      const headers = { ...(await this.credentials()), accept, 'content-type': contentType, 'user-agent': 'skillgate' };
      const response = await this.pool.request({ ...extra, method, path, headers, body: JSON.stringify(body) });
      if (response.statusCode < 300) return response.body;
      const status = statusSchema.safeParse(await response.body.json().catch(() => undefined));
      // A throttled request was not carried out, so even a write may be sent again.
      if (response.statusCode !== 429 || tries === THROTTLED_TRIES) {
        throw new ApiError(
          response.statusCode,
          status.data?.message ?? `the API server answered ${response.statusCode}`,
        );
      }
      await sleep(1000 * (Number(response.headers['retry-after']) || 1));
    }
  }

  /** Asked for each time, because the kubelet rotates the token. */
  private async credentials(): Promise<Record<string, string>> {
    const headers: Record<string, string> = {};
    await this.config.applyToHTTPSOptions({ headers });
    return headers;
  }
}
