import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { CONTROL_PORT } from '../addresses.ts';
import { type AgentConfig, Command } from '../protocol.ts';

export function serveControl(config: AgentConfig, run: (command: Command) => Promise<unknown>): void {
  createServer(async (request, response) => {
    // An idle connection could be closed just as a test reuses it.
    response.setHeader('connection', 'close');
    try {
      // Under kind, Pods can reach this port.
      if (request.headers.authorization !== config.token) throw new Error('wrong token');
      response.end(JSON.stringify((await run(Command.parse(await json(request)))) ?? null));
    } catch (error) {
      response.writeHead(400).end(String(error));
    }
  }).listen(CONTROL_PORT, config.controlAddress);
}
