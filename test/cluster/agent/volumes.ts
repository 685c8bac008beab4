import { mkdir, rmdir } from 'node:fs/promises';
import { $ } from 'execa';
import { z } from 'zod';
import { volumeFolder } from '../protocol.ts';
import { together } from '../wait.ts';
import type { Api } from './api.ts';
import { Reconciler } from './reconciler.ts';

const PROVISIONER = 'test-cluster/tmpfs';
const STORAGE_CLASS = 'tmpfs';
const VOLUMES = '/api/v1/persistentvolumes';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

const metadata = { uid: z.string(), name: z.string(), annotations: z.record(z.string(), z.string()).default({}) };
const Claim = z.object({
  metadata: z.object({ ...metadata, namespace: z.string() }),
  spec: z.object({
    accessModes: z.array(z.string()),
    resources: z.object({ requests: z.object({ storage: z.string() }) }),
    storageClassName: z.string().optional(),
    volumeName: z.string().optional(),
  }),
});
type Claim = z.infer<typeof Claim>;
const Volume = z.object({
  metadata: z.object(metadata),
  spec: z.object({ persistentVolumeReclaimPolicy: z.string() }),
  status: z.object({ phase: z.string() }),
});
type Volume = z.infer<typeof Volume>;

/** The default StorageClass. Each volume is a tmpfs, so that its size is a real limit. */
export async function provisionVolumes(api: Api): Promise<void> {
  const claims = new Map<string, Claim>();
  const volumes = new Map<string, Volume>();
  const mounted = new Set<string>();

  async function provision(claim: Claim, node: string): Promise<void> {
    const name = `pvc-${claim.metadata.uid}`;
    if (!mounted.has(name)) {
      // Like a new disk, the root belongs to root and nobody else can write to it.
      const options = `mode=0755,size=${bytes(claim.spec.resources.requests.storage)}`;
      await mkdir(volumeFolder(name), { recursive: true });
      await $`mount -t tmpfs -o ${options} ${name} ${volumeFolder(name)}`;
      mounted.add(name);
    }
    await api.create(VOLUMES, volumeFor(claim, name, node));
  }

  async function remove({ metadata: { name } }: Volume): Promise<void> {
    if (mounted.has(name)) {
      await $`umount --lazy ${volumeFolder(name)}`;
      mounted.delete(name);
      await rmdir(volumeFolder(name));
    }
    await api.delete(`${VOLUMES}/${name}`);
  }

  const reconciler = new Reconciler(async () => {
    const work = [...volumes.values()].filter(isDisposable).map(remove);
    for (const claim of claims.values()) {
      const node = claim.metadata.annotations[SELECTED_NODE];
      if (node && !claim.spec.volumeName && claim.spec.storageClassName === STORAGE_CLASS) {
        work.push(provision(claim, node));
      }
    }
    await together(work);
  });

  await api.create('/apis/storage.k8s.io/v1/storageclasses', {
    metadata: { name: STORAGE_CLASS, annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: PROVISIONER,
    volumeBindingMode: 'WaitForFirstConsumer',
  });
  await api.mirror('/api/v1/persistentvolumeclaims', Claim, claims, reconciler.request);
  await api.mirror(VOLUMES, Volume, volumes, reconciler.request);
}

function isDisposable({ metadata, spec, status }: Volume): boolean {
  const ours = metadata.annotations[PROVISIONED_BY] === PROVISIONER;
  return ours && status.phase === 'Released' && spec.persistentVolumeReclaimPolicy === 'Delete';
}

function volumeFor({ metadata, spec }: Claim, name: string, node: string): object {
  const onNode = { key: 'kubernetes.io/hostname', operator: 'In', values: [node] };
  return {
    metadata: { name, annotations: { [PROVISIONED_BY]: PROVISIONER } },
    spec: {
      accessModes: spec.accessModes,
      capacity: spec.resources.requests,
      claimRef: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
      storageClassName: STORAGE_CLASS,
      persistentVolumeReclaimPolicy: 'Delete',
      local: { path: volumeFolder(name) },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } },
    },
  };
}

function bytes(quantity: string): number {
  const [, number, unit, binary] = /^(.+?)(?:([mkKMGTPE])(i)?)?$/.exec(quantity) ?? [];
  const power = unit === 'm' ? -1 : unit ? 'KMGTPE'.indexOf(unit.toUpperCase()) + 1 : 0;
  return Math.ceil(Number(number) * (binary ? 1024 : 1000) ** power);
}
