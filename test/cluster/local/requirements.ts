import { existsSync } from 'node:fs';
import { execa } from 'execa';
import { withLock } from '../lock.ts';
import { step } from '../progress.ts';
import { findOnPath } from '../tools.ts';
import { CONTROLLERS } from './cgroups.ts';

const DEBIAN_PACKAGES = [
  'buildah',
  'catatonit',
  'conntrack',
  'containerd',
  'containernetworking-plugins',
  'git',
  'iproute2',
  'iptables',
  'mmdebstrap',
  'nftables',
  'runc',
];

export function checkMachine(): void {
  const needs = {
    Linux: process.platform === 'linux',
    root: process.getuid?.() === 0,
    'cgroup v1': CONTROLLERS.every((name) => existsSync(`/sys/fs/cgroup/${name}/tasks`)),
    "Debian's apt-get": findOnPath('apt-get'),
    'micromamba on the PATH': findOnPath('micromamba'),
  };
  const missing = Object.entries(needs).flatMap(([need, met]) => (met ? [] : [need]));
  if (missing.length === 0) return;
  throw new Error(
    `cannot start a cluster. kind needs Docker or Podman to be running; the local provider lacks: ${missing.join(', ')}`,
  );
}

export function installDebianPackages(): Promise<void> {
  return withLock('apt', async () => {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: dpkg-query fills these in
    const query = ['--show', '--showformat=${Package} ${db:Status-Status}\n', ...DEBIAN_PACKAGES];
    const { stdout } = await execa('dpkg-query', query, { reject: false, lines: true });
    const missing = DEBIAN_PACKAGES.filter((name) => !stdout.includes(`${name} installed`));
    if (missing.length === 0) return;
    const apt = execa({ env: { DEBIAN_FRONTEND: 'noninteractive' } });
    await step(`installing ${missing.join(', ')}`, async () => {
      // An unrelated source that does not answer fails the update; the install says whether that matters.
      await apt('apt-get', ['update', '-qq', '-o', 'Acquire::Retries=0'], { reject: false });
      await apt('apt-get', ['install', '-qq', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=300', ...missing]);
    });
  });
}
