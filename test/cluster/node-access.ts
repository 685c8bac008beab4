import { execa } from 'execa';
import { volumeFolder } from './protocol.ts';
import { runningProvider } from './provider.ts';
import { kubectl } from './tools.ts';

/** Runs a command on the node as root, and gives its output without the last newline. Rejects if it fails. */
export async function onNode(
  command: string,
  args: string[] = [],
  { input = '' }: { input?: string | Uint8Array } = {},
): Promise<string> {
  const [enter, ...options] = (await runningProvider()).nodeCommand();
  return (await execa(enter, [...options, command, ...args], { input })).stdout;
}

/** Where `onNode` finds a bound claim's files. */
export async function volumePath(namespace: string, claim: string): Promise<string> {
  const volume = await kubectl('get', 'pvc', claim, '--namespace', namespace, '--output=jsonpath={.spec.volumeName}');
  if (!volume) throw new Error(`claim ${namespace}/${claim} has no volume: it gets one when a Pod first uses it`);
  return volumeFolder(volume);
}
