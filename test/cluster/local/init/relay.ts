import { connect, Server } from 'node:net';
import { z } from 'zod';

/** Asks the parent for the sockets that listen outside, and joins their connections to ports on the node. */
export function acceptRelays(): void {
  process.on('message', (message, server) => {
    const { port } = z.object({ port: z.int() }).parse(message);
    if (!(server instanceof Server)) throw new Error(`no socket came for port ${port}`);
    server.on('connection', (outside) => {
      const inside = connect({ host: '127.0.0.1', port, noDelay: true });
      outside.setNoDelay().pipe(inside).pipe(outside);
      outside.on('error', () => inside.destroy());
      inside.on('error', () => outside.destroy());
    });
  });
  process.send?.('listening');
}
