import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { paths } from '../paths.ts';
import type { Image } from '../provider.ts';
import { BUILD_CA_BUNDLE, nodeImage } from './base-image.ts';
import { buildah, imageId } from './buildah.ts';
import { PAUSE_IMAGE } from './init/options.ts';

export async function buildWithBuildah({ tag, dockerfile, context }: Image): Promise<string> {
  const caBundle = process.env.SSL_CERT_FILE ?? '/etc/ssl/certs/ca-certificates.crt';
  await buildah(
    'build',
    '--layers',
    '--isolation=chroot',
    `--build-arg=NODE_IMAGE=${await nodeImage()}`,
    `--volume=${caBundle}:${BUILD_CA_BUNDLE}:ro`,
    `--file=${dockerfile}`,
    `--tag=${tag}`,
    context,
  );
  return imageId(tag);
}

/** Every Pod needs a pause container. catatonit is a static program that can be one. */
export async function buildPauseImage(): Promise<void> {
  const context = join(paths.state, 'pause');
  await mkdir(context);
  await copyFile('/usr/bin/catatonit', join(context, 'pause'));
  await writeFile(join(context, 'Dockerfile'), 'FROM scratch\nCOPY pause /\nUSER 65535\nENTRYPOINT ["/pause", "-P"]\n');
  await buildah('build', '--layers', '--tag', PAUSE_IMAGE, context);
}
