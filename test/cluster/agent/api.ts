import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { json, text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { parse } from 'yaml';
import { z } from 'zod';

const pem = z.base64().transform((data) => Buffer.from(data, 'base64'));
const Kubeconfig = z.object({
  clusters: z.tuple([z.object({ cluster: z.object({ server: z.url(), 'certificate-authority-data': pem }) })]),
  users: z.tuple([z.object({ user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }) })]),
});
const List = z.object({ metadata: z.object({ resourceVersion: z.string() }), items: z.array(z.unknown()) });
const WatchEvent = z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: z.unknown() });

/** The little that the agent needs of the API. The typed client renames NetworkPolicy's fields and reuses no connection. */
export class Api {
  readonly #server: string;
  readonly #agent: Agent;

  constructor(kubeconfig: string) {
    const { clusters, users } = Kubeconfig.parse(parse(readFileSync(kubeconfig, 'utf8')));
    this.#server = clusters[0].cluster.server;
    this.#agent = new Agent({
      keepAlive: true,
      ca: clusters[0].cluster['certificate-authority-data'],
      cert: users[0].user['client-certificate-data'],
      key: users[0].user['client-key-data'],
    });
  }

  async create(collection: string, object: object): Promise<void> {
    await text(await this.#send('POST', collection, { body: object, tolerate: 409 }));
  }

  async delete(path: string): Promise<void> {
    await text(await this.#send('DELETE', path, { tolerate: 404 }));
  }

  /** Keeps `objects` equal to a collection, by UID, for good. Resolves once it has been listed. */
  mirror<T extends { metadata: { uid: string } }>(
    collection: string,
    schema: z.ZodType<T>,
    objects: Map<string, T>,
    changed: () => void,
  ): Promise<void> {
    const listAndWatch = async (listed: () => void) => {
      const list = List.parse(await json(await this.#send('GET', collection)));
      const items = z.array(schema).parse(list.items);
      objects.clear();
      for (const item of items) objects.set(item.metadata.uid, item);
      changed();
      listed();
      const events = await this.#send('GET', `${collection}?watch=1&resourceVersion=${list.metadata.resourceVersion}`);
      for await (const line of createInterface({ input: events })) {
        const event = WatchEvent.parse(JSON.parse(line));
        const object = schema.parse(event.object);
        if (event.type === 'DELETED') objects.delete(object.metadata.uid);
        else objects.set(object.metadata.uid, object);
        changed();
      }
    };
    return new Promise((listed) => void forever(collection, () => listAndWatch(listed)));
  }

  async #send(method: string, path: string, options: { body?: object; tolerate?: number } = {}) {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = { 'content-type': 'application/json' };
      request(this.#server + path, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(options.body && JSON.stringify(options.body));
    });
    const status = response.statusCode ?? 0;
    if (status < 300 || status === options.tolerate) return response;
    throw new Error(`${method} ${path}: ${status} ${await text(response)}`);
  }
}

async function forever(what: string, work: () => Promise<void>): Promise<never> {
  for (;;) {
    try {
      await work();
    } catch (error) {
      console.error(what, error);
      await setTimeout(500);
    }
  }
}
