import { join } from 'node:path';
import { execa } from 'execa';
import { paths } from '../paths.ts';

const store = join(paths.cache, 'buildah');

/** buildah with a store of its own, which keeps the layer cache. */
export async function buildah(...args: string[]): Promise<string> {
  const storage = ['--root', join(store, 'root'), '--runroot', join(store, 'run'), '--storage-driver', 'overlay'];
  // In a mount namespace of its own, an interrupted build leaves no mounts in the checkout.
  return (await execa('unshare', ['--mount', 'buildah', ...storage, ...args])).stdout;
}

export function imageId(tag: string): Promise<string> {
  return buildah('images', '--quiet', '--no-trunc', tag);
}

export const succeeds = (work: Promise<unknown>): Promise<boolean> =>
  work.then(
    () => true,
    () => false,
  );
