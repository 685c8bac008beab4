import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withLock } from './lock.ts';
import { paths } from './paths.ts';
import { step } from './progress.ts';
import { type Image, type Provider, runningProvider } from './provider.ts';

export function build(provider: Provider, image: Image): Promise<string> {
  return step(`building ${image.tag}`, () => provider.build(image));
}

/** Puts a built image on the node, unless it is there already. */
export async function load(provider: Provider, tag: string, id: string): Promise<void> {
  const folder = join(paths.state, 'images');
  const loaded = join(folder, encodeURIComponent(tag));
  await withLock('load', async () => {
    if ((await readFile(loaded, 'utf8').catch(() => undefined)) === id) return;
    await step(`loading ${tag}`, () => provider.load(tag));
    await mkdir(folder, { recursive: true });
    await writeFile(loaded, id);
  });
}

/** Builds an image and puts it on the node. Pods need `imagePullPolicy: Never` or a tag other than `latest`. */
export async function buildImage(image: Image): Promise<void> {
  // The engines disagree on the registry of a bare name.
  if (!image.tag.startsWith('localhost/')) throw new Error(`the tag "${image.tag}" must start with "localhost/"`);
  const provider = await runningProvider();
  await load(provider, image.tag, await build(provider, image));
}
