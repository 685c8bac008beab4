import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { $ } from 'execa';
import { SERVICE_NETWORK } from '../../addresses.ts';
import { type InitOptions, NODE_ADDRESS, NODE_NAME } from './options.ts';

const NODE_FOLDERS = ['/var/lib/kubelet', '/var/lib/containerd', '/var/lib/cni', '/var/log', '/etc/cni'];

const MASKED_FILES = {
  // The kubelet rewrites these machine-wide settings unless it finds the values it wants.
  '/proc/sys/vm/overcommit_memory': '1',
  '/proc/sys/vm/panic_on_oom': '0',
  '/proc/sys/kernel/panic': '10',
  '/proc/sys/kernel/panic_on_oops': '1',
  '/proc/sys/kernel/keys/root_maxkeys': '1000000',
  '/proc/sys/kernel/keys/root_maxbytes': '25000000',
  // The machine's name server is out of reach, and each look-up would wait for it.
  '/etc/resolv.conf': '',
};

export async function isolateMounts({ state, controllers }: InitOptions): Promise<void> {
  await $`mount -t tmpfs tmpfs /run`;
  await $`mount -t tmpfs tmpfs /sys/fs/cgroup`;
  for (const controller of controllers) {
    const folder = join('/sys/fs/cgroup', controller);
    await mkdir(folder);
    await $`mount -t cgroup -o ${controller === 'systemd' ? 'none,name=systemd' : controller} cgroup ${folder}`;
  }
  // At their usual places, the sockets in these folders have short paths however deep the checkout lies.
  for (const folder of NODE_FOLDERS) {
    const own = join(state, 'root', folder);
    await $`mkdir -p ${folder} ${own}`;
    await $`mount --bind ${own} ${folder}`;
  }
  for (const [file, content] of Object.entries(MASKED_FILES)) {
    const mask = `/run/mask${file.replaceAll('/', '.')}`;
    await writeFile(mask, `${content}\n`);
    await $`mount --bind ${mask} ${file}`;
  }
  await $`mount --make-rshared /`;
}

export async function startNetwork(): Promise<void> {
  await writeFile('/proc/sys/kernel/hostname', NODE_NAME);
  await writeFile('/proc/sys/net/ipv4/ip_forward', '1');
  await $`ip link set lo up`;
  // A bridge with no ports is an interface that leads nowhere.
  await $`ip link add eth0 up type bridge`;
  await $`ip address add ${NODE_ADDRESS}/32 dev eth0`;
  await $`ip route add ${SERVICE_NETWORK} dev eth0`;
}
