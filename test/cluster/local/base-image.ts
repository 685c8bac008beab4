import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { withLock } from '../lock.ts';
import { paths } from '../paths.ts';
import { step } from '../progress.ts';
import { condaPrefix } from '../tools.ts';
import { together } from '../wait.ts';
import { buildah, imageId, succeeds } from './buildah.ts';

const OFFICIAL = 'docker.io/library/node:24-bookworm-slim';
const STAND_IN = 'localhost/node-stand-in:24';

/** Where builds mount this machine's CA bundle, which npm needs behind a proxy that inspects TLS. */
export const BUILD_CA_BUNDLE = '/run/build-ca.crt';

/** The official Node image or, where no registry answers, a stand-in from Debian's and conda-forge's packages. */
export function nodeImage(): Promise<string> {
  return withLock('base-image', async () => {
    for (const tag of [STAND_IN, OFFICIAL]) if (await succeeds(imageId(tag))) return tag;
    if (await succeeds(buildah('pull', '--quiet', '--retry=0', OFFICIAL))) return OFFICIAL;
    await step(`building a stand-in for ${OFFICIAL}`, buildStandIn);
    return STAND_IN;
  });
}

async function buildStandIn(): Promise<void> {
  const folder = join(paths.cache, 'stand-in');
  const root = join(folder, 'root');
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  const [node] = await together([condaPrefix('nodejs', ['nodejs=24']), bootstrapDebian(root)]);
  await addNode(root, node);
  const path = 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
  await writeFile(join(folder, 'Dockerfile'), `FROM scratch\nCOPY root /\nENV ${path}\nCMD ["node"]\n`);
  await buildah('build', '--quiet', '--tag', STAND_IN, folder);
  await rm(folder, { recursive: true });
}

/** Takes the release, the mirrors and the way to reach them from this machine. Like the official image, it has no git. */
async function bootstrapDebian(root: string): Promise<void> {
  const sources = ['/etc/apt/sources.list.d/debian.sources', '/etc/apt/sources.list'].find((file) => existsSync(file));
  const release = /^VERSION_CODENAME=(.+)$/m.exec(await readFile('/etc/os-release', 'utf8'))?.[1];
  if (!sources || !release) throw new Error(`no registry has ${OFFICIAL}, and no Debian sources exist for a stand-in`);
  const { stdout: settings } = await execa('apt-config', ['dump', '--no-empty', 'Acquire'], { lines: true });
  const apt = [...settings.filter((line) => /::(Check-|Proxy)/.test(line)), 'Acquire::Languages "none";'];
  const dpkg = [
    'force-unsafe-io',
    ...['doc', 'info', 'locale', 'man'].map((name) => `path-exclude=/usr/share/${name}/*`),
  ];
  await execa('unshare', [
    '--mount',
    'mmdebstrap',
    '--mode=root',
    '--variant=apt',
    ...apt.map((option) => `--aptopt=${option}`),
    ...dpkg.map((option) => `--dpkgopt=${option}`),
    release,
    root,
    sources,
  ]);
}

// In /usr/local, conda's libraries would take the place of Debian's for every program.
async function addNode(root: string, prefix: string): Promise<void> {
  const home = join(root, 'opt/node');
  await mkdir(home);
  await execa('cp', ['--archive', join(prefix, 'bin'), join(prefix, 'lib'), home]);
  const programs = ['node', 'npm', 'npx'].map((name) => `/opt/node/bin/${name}`);
  await execa('ln', ['--symbolic', ...programs, join(root, 'usr/local/bin')]);
  await writeFile(join(home, 'lib/node_modules/npm/npmrc'), `prefix=/usr/local\ncafile=${BUILD_CA_BUNDLE}\n`);
}
