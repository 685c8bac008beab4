import type { KubeObject } from '../../api/metadata.ts';
import { INSTALL_ANNOTATION } from '../../api/names.ts';
import type { InstallObject } from '../../api/skill-install.ts';
import { fingerprint } from '../../bundle/digest.ts';
import { type AnyPolicy, policiesSelecting } from '../../policy/governing.ts';
import type { Informer } from '../kube/informer.ts';
import { keyOf } from '../kube/paths.ts';
import { type Next, WorkQueue } from '../work-queue.ts';
import { type ReconcileParts, reconcile } from './reconcile.ts';

export interface ControllerParts extends ReconcileParts {
  policies: Informer<KubeObject & { policy: AnyPolicy }>;
  namespaces: Informer<KubeObject>;
}

/** Decides which changes in the cluster wake which installs. Start it once the caches are filled. */
export class InstallController {
  private readonly parts: ControllerParts;
  private readonly queue: WorkQueue;
  /** For each namespace, a hash of the policies that select it. */
  private readonly rules = new Map<string, string>();

  constructor(parts: ControllerParts) {
    this.parts = parts;
    this.queue = new WorkQueue(
      (key, signal) => this.handle(key, signal),
      (install, error) => parts.log.warn({ install, err: error }, 'could not write the status; trying again'),
    );
  }

  start(): void {
    const { installs, policies, namespaces, configMaps } = this.parts;
    installs.onChange((after, before) => {
      const { metadata } = after ?? before ?? {};
      if (metadata && requestOf(after) !== requestOf(before)) this.queue.restart(keyOf(metadata));
    });
    policies.onChange(() => this.review(namespaces.all()));
    namespaces.onChange((after, before) => {
      if (after) this.review([after]);
      else if (before) this.rules.delete(before.metadata.name);
    });
    configMaps.onChange((after, before) => {
      for (const { metadata } of [after, before].filter((configMap) => configMap !== undefined)) {
        const name = metadata.annotations[INSTALL_ANNOTATION];
        if (name) this.queue.add(keyOf({ namespace: metadata.namespace, name }));
      }
    });
    this.review(namespaces.all());
  }

  stop(): void {
    this.queue.stop();
  }

  /** Restarts the installs of those namespaces whose policies have changed. */
  private review(namespaces: KubeObject[]): void {
    const changed = new Set<string>();
    for (const namespace of namespaces) {
      const { name } = namespace.metadata;
      const rules = fingerprint(this.policiesOf(namespace));
      if (this.rules.get(name) !== rules) changed.add(name);
      this.rules.set(name, rules);
    }
    if (changed.size === 0) return;
    for (const { metadata } of this.parts.installs.all()) {
      if (changed.has(metadata.namespace)) this.queue.restart(keyOf(metadata));
    }
  }

  private policiesOf({ metadata }: KubeObject): AnyPolicy[] {
    const policies = this.parts.policies.all().map(({ policy }) => policy);
    return policiesSelecting(policies, metadata.labels);
  }

  private async handle(key: string, signal: AbortSignal): Promise<Next> {
    const install = this.parts.installs.get(key);
    // A namespace that the watch has yet to show wakes its installs when it does.
    const namespace = install && this.parts.namespaces.get(keyOf({ namespace: '', name: install.metadata.namespace }));
    if (!install || !namespace || install.metadata.deletionTimestamp) return {};
    return reconcile(this.parts, install, this.policiesOf(namespace), signal);
  }
}

/** What a user can change to ask for work. The status is not part of it, or each write would cause the next. */
function requestOf(install: InstallObject | undefined): string {
  return JSON.stringify([install?.metadata.uid, install?.metadata.generation]);
}
