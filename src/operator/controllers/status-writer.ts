import { isDeepStrictEqual } from 'node:util';
import type { InstallObject, InstallStatus } from '../../api/skill-install.ts';
import type { KubeClient } from '../kube/client.ts';
import type { RecordEvent } from '../kube/events.ts';
import type { Informer } from '../kube/informer.ts';
import { skillgatePath } from '../kube/paths.ts';
import { conditionsFor, type Outcome } from './conditions.ts';

export interface StatusAccess {
  client: KubeClient;
  installs: Informer<InstallObject>;
  recordEvent: RecordEvent;
}

/** One reconcile's writes to an install's status: in order, and only where something differs. */
export class StatusWriter {
  /** Steps change this; `write` sends it. */
  readonly draft: InstallStatus;
  private readonly access: StatusAccess;
  private readonly install: InstallObject;
  private written: InstallStatus;
  private lastWrite: Promise<unknown> = Promise.resolve();

  constructor(access: StatusAccess, install: InstallObject) {
    this.access = access;
    this.install = install;
    this.written = install.status;
    this.draft = { ...install.status };
  }

  /** Without an outcome, the conditions stay as they are. */
  write(outcome?: Outcome): Promise<void> {
    if (outcome) this.conclude(outcome);
    // A copy, without the fields that are undefined.
    const status: InstallStatus = JSON.parse(JSON.stringify(this.draft));
    const write = this.lastWrite.then(() => this.send(status));
    this.lastWrite = write.catch(() => {});
    return write;
  }

  private conclude(outcome: Outcome): void {
    const { generation } = this.install.metadata;
    const [before] = this.draft.conditions ?? [];
    this.draft.conditions = conditionsFor(outcome, generation, this.draft.conditions);
    this.draft.observedGeneration = generation;
    const isNews = before?.message !== this.draft.conditions[0]?.message;
    if (isNews && outcome.state !== 'progressing') {
      this.access.recordEvent(this.install, { ...outcome, type: outcome.state === 'ready' ? 'Normal' : 'Warning' });
    }
  }

  private async send(status: InstallStatus): Promise<void> {
    if (isDeepStrictEqual(status, this.written)) return;
    const { namespace, name, uid } = this.install.metadata;
    // The operator alone writes the status, so all that must hold is that this is still the same object.
    const body = [
      { op: 'test', path: '/metadata/uid', value: uid },
      { op: 'add', path: '/status', value: status },
    ];
    const path = `${skillgatePath('skillinstalls', namespace, name)}/status`;
    const reply = await this.access.client.call('PATCH', path, { body, contentType: 'application/json-patch+json' });
    this.written = status;
    this.access.installs.remember(reply);
  }
}
