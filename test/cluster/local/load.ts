import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { z } from 'zod';
import { paths } from '../paths.ts';
import { buildah } from './buildah.ts';
import { nodeCommand } from './namespaces.ts';

/** Imports an OCI archive that leaves out the layers which containerd has, as a rebuild changes only the last. */
export async function loadIntoContainerd(tag: string): Promise<void> {
  const folder = join(paths.state, 'export');
  const blobs = join(folder, 'blobs/sha256');
  await rm(folder, { recursive: true, force: true });
  await mkdir(blobs, { recursive: true });
  // `dir:` is the one format that buildah writes without compressing or hashing each layer again.
  await buildah('push', '--quiet', tag, `dir:${blobs}`);
  await writeIndex(folder, blobs, tag);
  const present = new Set((await ctr('content', 'ls', '--quiet')).split('\n'));
  const lacking = (await readdir(blobs)).filter((name) => name !== 'version' && !present.has(`sha256:${name}`));
  const members = ['oci-layout', 'index.json', ...lacking.map((name) => `blobs/sha256/${name}`)];
  await execa('tar', ['--create', '--file=image.tar', ...members], { cwd: folder });
  await ctr('images', 'import', join(folder, 'image.tar'));
  await rm(folder, { recursive: true });
}

async function writeIndex(folder: string, blobs: string, tag: string): Promise<void> {
  const manifest = await readFile(join(blobs, 'manifest.json'));
  const hash = createHash('sha256').update(manifest).digest('hex');
  await rename(join(blobs, 'manifest.json'), join(blobs, hash));
  const { mediaType } = z
    .object({ mediaType: z.string().default('application/vnd.oci.image.manifest.v1+json') })
    .parse(JSON.parse(manifest.toString()));
  const annotations = { 'io.containerd.image.name': /:[^/]+$/.test(tag) ? tag : `${tag}:latest` };
  const manifests = [{ mediaType, digest: `sha256:${hash}`, size: manifest.length, annotations }];
  await writeFile(join(folder, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests }));
  await writeFile(join(folder, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
}

async function ctr(...args: string[]): Promise<string> {
  const [enter, ...options] = nodeCommand();
  return (await execa(enter, [...options, 'ctr', '--namespace=k8s.io', ...args])).stdout;
}
