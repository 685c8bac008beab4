import type { Logger } from 'pino';
import { Failure, messageOf } from '../../api/failure.ts';
import { ifMissing, type KubeClient } from '../kube/client.ts';
import type { Informer } from '../kube/informer.ts';
import { corePath, keyOf } from '../kube/paths.ts';
import { WorkQueue } from '../work-queue.ts';
import { checkAdmitted } from './admitted.ts';
import type { JobPod } from './pod.ts';
import type { PodObject } from './pod-status.ts';

/** Gets the Pod as it changes, and undefined when it is deleted. */
export type PodObserver = (pod: PodObject | undefined) => void;

/** Creates the jobs' Pods, and deletes every one that no job holds: a finished job's, and a predecessor's too. */
export class Pods {
  private readonly held = new Map<string, PodObserver>();
  private readonly client: KubeClient;
  private readonly deletions: WorkQueue;

  constructor(client: KubeClient, pods: Informer<PodObject>, log: Logger) {
    this.client = client;
    this.deletions = new WorkQueue(
      async (key) => {
        const [namespace, name] = key.split('/');
        if (!this.held.has(key)) await client.call('DELETE', corePath('pods', namespace, name)).catch(ifMissing);
        return {};
      },
      (pod, error) => log.warn({ pod, err: error }, 'could not delete a Pod'),
    );
    pods.onChange((pod, before) => {
      const { metadata } = pod ?? before ?? {};
      const observer = metadata && this.held.get(keyOf(metadata));
      if (observer) observer(pod);
      else if (pod && !pod.metadata.deletionTimestamp) this.deletions.add(keyOf(pod.metadata));
    });
  }

  /** Resolves once the Pod, as admitted, has been checked. It is deleted when `released` aborts. */
  async create(pod: JobPod, observer: PodObserver, released: AbortSignal): Promise<void> {
    released.throwIfAborted();
    const key = keyOf(pod.metadata);
    this.held.set(key, observer);
    // If this overtakes the creation, the watch shows a Pod that nobody holds.
    released.addEventListener('abort', () => {
      this.held.delete(key);
      this.deletions.add(key);
    });
    const admitted = await this.client
      .call('POST', corePath('pods', pod.metadata.namespace), { body: pod })
      .catch((error: unknown) => {
        const cause = messageOf(error).replaceAll(pod.metadata.name, 'skillgate');
        throw new Failure('SandboxUnavailable', `the Pod could not be created: ${cause}`);
      });
    checkAdmitted(pod, admitted);
  }
}
