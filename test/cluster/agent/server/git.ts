import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { type Reply, textReply } from './reply.ts';

const GIT_CONFIG = '/run/test-cluster.gitconfig';
const ENDPOINT = /^(.+?)(?:\.git)?(\/info\/refs|\/git-upload-pack|\/git-receive-pack)$/;

/** As global settings, these give way to a repository's own. Under kind, the repositories belong to another user. */
export function writeGitDefaults(): void {
  writeFileSync(GIT_CONFIG, '[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[safe]\ndirectory = *\n');
}

/** Answers through `git http-backend`, or gives nothing if `path` is no endpoint of a repository. */
export async function gitReply(
  path: string,
  query: string,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const [, name, endpoint] = ENDPOINT.exec(path) ?? [];
  if (!endpoint || !existsSync(`${name}.git/HEAD`)) return undefined;
  if (`${endpoint}?${query}`.includes('git-receive-pack')) return textReply(403, 'This server takes no push\n');
  const backend = spawn('git', ['http-backend'], {
    signal,
    stdio: ['pipe', 'pipe', 'inherit'],
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: GIT_CONFIG,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROJECT_ROOT: `${name}.git`,
      PATH_INFO: endpoint,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      HTTP_GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
    },
  });
  backend.on('error', (error) => signal.aborted || console.error(error));
  // git may answer without reading the whole request.
  request.pipe(backend.stdin).on('error', () => {});
  signal.addEventListener('abort', () => backend.stdout.destroy());
  return parseCgi(backend.stdout[Symbol.asyncIterator]());
}

async function parseCgi(output: AsyncIterableIterator<Buffer>): Promise<Reply> {
  let start = Buffer.alloc(0);
  while (!start.includes('\r\n\r\n')) {
    const chunk = await output.next();
    if (chunk.done) throw new Error('git http-backend ended without an answer');
    start = Buffer.concat([start, chunk.value]);
  }
  const end = start.indexOf('\r\n\r\n');
  const fields = [...start.toString('latin1', 0, end).matchAll(/^([^:\r\n]+): *(.*)$/gm)];
  const { status = '200', ...headers } = Object.fromEntries(
    fields.map(([, name = '', value = '']) => [name.toLowerCase(), value]),
  );
  async function* body() {
    yield start.subarray(end + 4);
    yield* output;
  }
  return { status: Number.parseInt(status, 10), headers, body: body() };
}
