import type { V1ConfigMap, V1OwnerReference } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import * as z from 'zod';
import { Failure } from '../../api/failure.ts';
import { type KubeObject, metadataSchema, objectSchema } from '../../api/metadata.ts';
import {
  API_VERSION,
  DIGEST_ANNOTATION,
  INSTALL_ANNOTATION,
  MANAGED_BY_LABEL,
  MANAGER,
  REVISION_ANNOTATION,
} from '../../api/names.ts';
import { quote } from '../../api/printable.ts';
import { fromKeys, isText, type Keys, toKeys } from '../../bundle/config-map.ts';
import { installDigest, SkillDigests } from '../../bundle/digest.ts';
import type { Publication, Published } from '../../bundle/publication.ts';
import { ApiError, ifMissing, type KubeClient } from '../kube/client.ts';
import type { Informer } from '../kube/informer.ts';
import { corePath, keyOf, METADATA_ONLY } from '../kube/paths.ts';
import type { Holding, Target } from './target.ts';

// Each read or write holds a few copies of up to 1 MiB.
const fewAtOnce = pLimit(8);

const values = z.record(z.string(), z.string()).default({});
const configMapSchema = z.object({
  // Loose, so that an update keeps what others have added.
  metadata: metadataSchema
    .extend({ ownerReferences: z.array(z.looseObject({ kind: z.string() })).default([]) })
    .loose(),
  data: values,
  binaryData: values,
});
type ConfigMap = z.infer<typeof configMapSchema>;

export interface ConfigMapAccess {
  client: KubeClient;
  /** The metadata of the ConfigMaps that carry our label. */
  configMaps: Informer<KubeObject>;
}

export class ConfigMapTarget implements Target {
  readonly title: string;
  private readonly access: ConfigMapAccess;
  private readonly install: KubeObject['metadata'];
  private readonly name: string;
  private readonly path: string;

  constructor(access: ConfigMapAccess, install: KubeObject, name: string) {
    this.access = access;
    this.install = install.metadata;
    this.name = name;
    this.title = `ConfigMap ${quote(name)}`;
    this.path = corePath('configmaps', install.metadata.namespace, name);
  }

  async observe(recorded: Holding | undefined): Promise<Holding | undefined> {
    const cached = this.access.configMaps.get(keyOf({ namespace: this.install.namespace, name: this.name }));
    if (cached?.metadata.resourceVersion === recorded?.configMap.resourceVersion) return recorded;
    return fewAtOnce(async () => {
      const existing = await this.read();
      const published = existing && this.isAsWritten(existing) && (await verified(existing));
      return published ? this.holding(published, existing) : undefined;
    });
  }

  publish(publication: Publication): Promise<Holding> {
    return fewAtOnce(async () => {
      const keys = await toKeys(this.install.name, publication);
      const existing = await this.read();
      if (existing && !this.isOurs(existing)) throw this.taken(existing);
      // The resourceVersion in the body makes this fail if someone else wrote in between.
      const [method, path] = existing ? ['PUT', this.path] : ['POST', corePath('configmaps', this.install.namespace)];
      const body = this.render(publication, keys, existing);
      const written = await this.access.client.call(method, path, { body, accept: METADATA_ONLY }).catch(this.refused);
      return this.holding(publication, objectSchema.parse(written));
    });
  }

  async remove(): Promise<void> {
    const existing = await fewAtOnce(() => this.read());
    if (!existing || !this.isOurs(existing)) return;
    const body = { preconditions: { resourceVersion: existing.metadata.resourceVersion } };
    await this.access.client.call('DELETE', this.path, { body }).catch(ifMissing).catch(this.refused);
  }

  private async read(): Promise<ConfigMap | undefined> {
    return configMapSchema.optional().parse(await this.access.client.call('GET', this.path).catch(ifMissing));
  }

  /** By name, not uid, so that an install that is restored from a backup or made again finds its ConfigMap. */
  private isOurs({ metadata }: ConfigMap): boolean {
    return metadata.annotations[INSTALL_ANNOTATION] === this.install.name;
  }

  /** Without its label the watch would miss it, and without its owner it would outlive the install. */
  private isAsWritten(configMap: ConfigMap): boolean {
    const { labels, ownerReferences } = configMap.metadata;
    const isOwned = ownerReferences.some(({ uid }) => uid === this.install.uid);
    return this.isOurs(configMap) && labels[MANAGED_BY_LABEL] === MANAGER && isOwned;
  }

  private holding({ revision, digest, skills }: Published, { metadata }: KubeObject): Holding {
    return { revision, digest, skills, configMap: { name: this.name, resourceVersion: metadata.resourceVersion } };
  }

  private render({ revision, digest }: Published, keys: Keys, existing: ConfigMap | undefined): object {
    const { name, uid } = this.install;
    const owner: V1OwnerReference = { apiVersion: API_VERSION, kind: 'SkillInstall', name, uid, controller: true };
    const content: Required<Pick<V1ConfigMap, 'data' | 'binaryData'>> = { data: {}, binaryData: {} };
    for (const [key, value] of keys) {
      if (isText(value)) content.data[key] = value.toString();
      else content.binaryData[key] = value.toString('base64');
    }
    const before = existing?.metadata;
    // None of the install's own labels: Argo CD would take the ConfigMap for its own, and prune it.
    const metadata = {
      ...before,
      name: this.name,
      labels: { ...before?.labels, [MANAGED_BY_LABEL]: MANAGER },
      annotations: {
        ...before?.annotations,
        [INSTALL_ANNOTATION]: name,
        [REVISION_ANNOTATION]: revision,
        [DIGEST_ANNOTATION]: digest,
      },
      ownerReferences: [...(before?.ownerReferences.filter(({ kind }) => kind !== owner.kind) ?? []), owner],
    };
    return { apiVersion: 'v1', kind: 'ConfigMap', metadata, ...content };
  }

  private taken({ metadata }: ConfigMap): Failure {
    const owner = metadata.annotations[INSTALL_ANNOTATION];
    const why = owner ? `belongs to SkillInstall ${quote(owner)}` : 'exists and was not written by Skillgate';
    return new TargetTaken('Conflict', `${this.title} ${why}; delete it, or set another target.configMap.name`);
  }

  private readonly refused = (error: unknown): never => {
    if (!(error instanceof ApiError)) throw error;
    throw new Failure('TargetUnavailable', `${this.title} could not be written: ${error.message}`);
  };
}

/** Retried, unlike other conflicts: no watch tells us when a ConfigMap that is not ours goes away. */
class TargetTaken extends Failure {
  override readonly passing = true;
}

async function verified({ data, binaryData }: ConfigMap): Promise<Published | undefined> {
  const keys: Keys = new Map([
    ...Object.entries(data).map(([key, text]) => [key, Buffer.from(text)] as const),
    ...Object.entries(binaryData).map(([key, base64]) => [key, Buffer.from(base64, 'base64')] as const),
  ]);
  try {
    const { index, open } = fromKeys(keys);
    const digests = await new SkillDigests().consume(await open());
    const isWhole = index.skills.every(({ digest }, position) => digests.of(position) === digest);
    const hasOnlyOurKeys = keys.size === 1 + (index.files?.length ?? 1);
    return isWhole && hasOnlyOurKeys && installDigest(index.skills) === index.digest ? index : undefined;
  } catch {
    return undefined;
  }
}
