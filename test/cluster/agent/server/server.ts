import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { HOST_ADDRESSES, UNTRUSTED_HOST } from '../../addresses.ts';
import type { AgentConfig, LoggedRequest } from '../../protocol.ts';
import type { Behaviours, Rule } from './behaviours.ts';
import { fileReply } from './files.ts';
import { gitReply, writeGitDefaults } from './git.ts';
import { type Reply, textReply } from './reply.ts';
import type { RequestLog } from './request-log.ts';

/** Serves `HOST/PATH` below the hosts folder as `https://HOST/PATH`. */
export async function serveHosts(config: AgentConfig, behaviours: Behaviours, log: RequestLog): Promise<void> {
  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const host = (request.headers.host ?? '').toLowerCase().replace(/\.?(:\d+)?$/, '');
    const entry = log.add(host, request);
    const aborted = new AbortController();
    response.on('close', () => {
      entry.state = response.writableEnded ? 'finished' : 'aborted';
      if (!response.writableEnded) aborted.abort();
    });
    try {
      const rule = await behaviours.settle(host, entry.method, entry.url, aborted.signal);
      if (rule?.behaviour.kind === 'protocol-v0') delete request.headers['git-protocol'];
      const reply = scriptedReply(rule, entry.url) ?? (await contentReply(config.hosts, host, request, aborted.signal));
      const limit = rule?.behaviour.kind === 'cut' ? rule.behaviour.afterBytes : Number.POSITIVE_INFINITY;
      await send(reply, response, { entry, limit, signal: aborted.signal });
    } catch (error) {
      if (!aborted.signal.aborted) console.error(`${host}${entry.url}`, error);
      response.destroy();
    }
  }

  writeGitDefaults();
  for (const address of new Set(HOST_ADDRESSES.values())) {
    // A held request must not time out.
    const server = createServer(
      { ...config.trusted, noDelay: true, keepAliveTimeout: 120_000, requestTimeout: 0 },
      handle,
    );
    server.addContext(UNTRUSTED_HOST, config.untrusted);
    await once(server.listen(443, address), 'listening');
  }
}

function scriptedReply(rule: Rule | undefined, url: string): Reply | undefined {
  if (!rule) return undefined;
  const { behaviour, prefix } = rule;
  if (behaviour.kind === 'answer') return textReply(behaviour.status, behaviour.body ?? '', behaviour.headers);
  if (behaviour.kind !== 'redirect') return undefined;
  const rest = url.slice(prefix.length);
  const location = (rest ? behaviour.to.replace(/\/$/, '') : behaviour.to) + rest;
  return textReply(behaviour.status ?? 302, '', { location });
}

async function contentReply(hosts: string, host: string, request: IncomingMessage, signal: AbortSignal) {
  const url = new URL(`https://server${request.url}`);
  const path = decodePath(url.pathname);
  if (!HOST_ADDRESSES.has(host) || path === undefined) return textReply(404, 'Not found\n');
  // Joined to the root first, `..` cannot leave the host's folder.
  const file = join(hosts, host, join('/', path));
  return (await gitReply(file, url.search.slice(1), request, signal)) ?? fileReply(file, request.method ?? '', signal);
}

function decodePath(path: string): string | undefined {
  try {
    return decodeURIComponent(path);
  } catch {
    return undefined;
  }
}

async function send(
  reply: Reply,
  response: ServerResponse,
  { entry, limit, signal }: { entry: LoggedRequest; limit: number; signal: AbortSignal },
): Promise<void> {
  entry.status = reply.status;
  response.writeHead(reply.status, reply.headers);
  for await (const chunk of reply.body) {
    const part = chunk.subarray(0, limit - entry.responseBytes);
    entry.responseBytes += part.length;
    if (part.length < chunk.length) {
      // The bytes before the cut must arrive, so the connection closes only once they are written.
      response.flushHeaders();
      response.write(part, () => response.destroy());
      return;
    }
    if (!response.write(part)) await once(response, 'drain', { signal });
  }
  response.end();
}
