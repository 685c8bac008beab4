import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { z } from 'zod';

export async function listenOnLoopback(): Promise<{ server: Server; port: number }> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { server, port: z.object({ port: z.int() }).parse(server.address()).port };
}
