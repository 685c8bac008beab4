import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { paths } from '../paths.ts';
import { waitUntil } from '../wait.ts';

export const CONTROLLERS = ['cpu', 'cpuacct', 'cpuset', 'memory', 'devices', 'freezer', 'blkio', 'pids', 'systemd'];

const record = join(paths.state, 'cgroups');

/** Makes cgroups below the caller's own, so that the caller's limits hold for the cluster too. */
export function createCgroups(): string[] {
  const name = `test-cluster-${randomBytes(4).toString('hex')}`;
  const cgroups = CONTROLLERS.map((controller) => join('/sys/fs/cgroup', controller, ownCgroup(controller), name));
  writeFileSync(record, cgroups.join('\n'));
  for (const cgroup of cgroups) {
    mkdirSync(cgroup, { recursive: true });
    // A new cpuset is empty, and takes no process until it has CPUs and memory.
    for (const setting of ['cpuset.cpus', 'cpuset.mems'].filter((file) => existsSync(join(cgroup, file)))) {
      writeFileSync(join(cgroup, setting), readFileSync(join(dirname(cgroup), setting)));
    }
  }
  return cgroups;
}

/** A cgroup cannot be removed while it holds a process, so this also waits for the cluster to be gone. */
export async function removeCgroups(): Promise<void> {
  if (!existsSync(record)) return;
  const cgroups = readFileSync(record, 'utf8').split('\n');
  await waitUntil("the cluster's processes to end", () => {
    for (const cgroup of cgroups) if (existsSync(cgroup)) removeTree(cgroup);
    return true;
  });
}

function ownCgroup(controller: string): string {
  const line = new RegExp(`^\\d+:(?:[^:\\n]*[,=])?${controller}(?:,[^:\\n]*)?:(.*)$`, 'm');
  return line.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1] ?? '/';
}

function removeTree(cgroup: string): void {
  for (const entry of readdirSync(cgroup, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(cgroup, entry.name));
  }
  rmdirSync(cgroup);
}
