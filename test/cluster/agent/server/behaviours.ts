import { EventEmitter, once } from 'node:events';
import type { Behaviour } from '../../protocol.ts';
import { isBelow, normalPrefix } from './prefix.ts';

export interface Rule {
  host: string;
  prefix: string;
  behaviour: Behaviour;
}

export class Behaviours {
  readonly #rules = new Map<string, Rule>();
  readonly #changes = new EventEmitter().setMaxListeners(0);

  set(host: string, pathPrefix: string, behaviour: Behaviour | undefined): void {
    const prefix = normalPrefix(pathPrefix);
    if (behaviour) this.#rules.set(host + prefix, { host, prefix, behaviour });
    else this.#rules.delete(host + prefix);
    this.#changes.emit('change');
  }

  /** Waits while the request is held, then gives the rule that applies to it by then. */
  async settle(host: string, method: string, url: string, signal: AbortSignal): Promise<Rule | undefined> {
    for (;;) {
      const [rule] = [...this.#rules.values()]
        .filter((one) => one.host === host && isBelow(url, one.prefix) && (one.behaviour.method ?? method) === method)
        .sort((a, b) => b.prefix.length - a.prefix.length);
      if (rule?.behaviour.kind !== 'hold') return rule;
      await once(this.#changes, 'change', { signal });
    }
  }
}
