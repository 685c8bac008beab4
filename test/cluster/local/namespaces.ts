// The local node is a set of Linux namespaces with no route out, seen here from outside.
import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import { paths } from '../paths.ts';
import { notRunning } from '../record.ts';
import { CONTROLLERS, createCgroups, removeCgroups } from './cgroups.ts';
import type { InitOptions } from './init/options.ts';

const pidFile = join(paths.state, 'pid');
const init = join(paths.state, 'init.mjs');

// The cgroups must be entered first, as they become the root of the new cgroup namespace.
const ENTER_CGROUPS = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"';
const NAMESPACES = ['--net', '--mount', '--pid', '--uts', '--ipc'];
const UNSHARE = ['unshare', ...NAMESPACES, '--cgroup', '--fork', '--kill-child', '--mount-proc'];

/**
 * Starts the node, and hands it sockets that listen on this side, by the port on the node that each leads to.
 * A socket stays in the network namespace that made it, so this is the only way in, and needs no process outside.
 */
export async function startNode(tools: string, relays: Map<number, Server>): Promise<void> {
  const options: InitOptions = { state: paths.state, controllers: CONTROLLERS };
  const logFile = join(paths.logs, 'init.log');
  const log = openSync(logFile, 'w');
  const program = ['catatonit', '--', process.execPath, init, JSON.stringify(options)];
  const child = spawn('sh', ['-c', ENTER_CGROUPS, 'sh', ...createCgroups(), '--', ...UNSHARE, ...program], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
    env: { PATH: `${tools}/bin:/usr/sbin:/usr/bin:/sbin:/bin`, HOME: paths.state },
  });
  closeSync(log);
  writeFileSync(pidFile, String(child.pid));
  await new Promise<void>((resolve, reject) => {
    child.on('error', reject);
    child.on('exit', () => reject(new Error(`the node stopped while starting:\n${readFileSync(logFile, 'utf8')}`)));
    child.on('message', (message) => {
      if (message === 'started') return resolve();
      for (const [port, server] of relays) child.send({ port }, server, () => server.close());
    });
  });
  child.disconnect();
  child.unref();
}

export async function stopNode(): Promise<void> {
  const pid = unsharePid();
  // The end of `unshare` ends the namespace's first process, and the kernel then ends all others.
  if (pid) process.kill(pid, 'SIGKILL');
  await removeCgroups();
}

export function nodeCommand(): [string, ...string[]] {
  const pid = unsharePid();
  if (!pid) throw notRunning();
  // `unshare` itself is in all of the new namespaces but the PID namespace.
  const others = NAMESPACES.filter((flag) => flag !== '--pid');
  return ['nsenter', '--target', String(pid), ...others, `--pid=/proc/${pid}/ns/pid_for_children`, '--'];
}

function unsharePid(): number | undefined {
  try {
    const pid = Number(readFileSync(pidFile, 'utf8'));
    // After a crash or a reboot, the number may belong to someone else.
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').includes(init) ? pid : undefined;
  } catch {
    return undefined;
  }
}
