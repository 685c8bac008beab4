import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../api/failure.ts';
import { quote } from '../api/printable.ts';
import { fromKeys, INDEX_KEY, type Stored } from '../bundle/config-map.ts';
import { Directory } from '../bundle/folder/directory.ts';
import { shareOf, TreeWriter } from '../bundle/folder/tree-writer.ts';
import { onlySkills } from '../bundle/publication.ts';

/** The kubelet swaps this link to change all of a mounted ConfigMap's keys at once. */
const SNAPSHOT_LINK = '..data';

function snapshotOf(from: string): string {
  return existsSync(join(from, SNAPSHOT_LINK)) ? realpathSync(join(from, SNAPSHOT_LINK)) : from;
}

/** Undefined for an empty folder, which is what an optional ConfigMap that does not exist looks like. */
function readMounted(from: string): Stored | undefined {
  const folder = snapshotOf(from);
  try {
    const names = readdirSync(folder).filter((name) => statSync(join(folder, name)).isFile());
    const keys = new Map(names.map((name) => [name, readFileSync(join(folder, name))]));
    if (snapshotOf(from) === folder) return keys.size === 0 ? undefined : fromKeys(keys);
  } catch (error) {
    if (snapshotOf(from) === folder) {
      throw new Error(`${quote(from)} is not the whole ConfigMap of a SkillInstall: ${messageOf(error)}`);
    }
  }
  // The kubelet was deleting that snapshot while we read it.
  return readMounted(from);
}

function refuseRepeatedNames(sources: Stored[]): void {
  const owners = new Map<string, string>();
  for (const { install, skills } of sources.map(({ index }) => index)) {
    for (const { name } of skills) {
      const other = owners.get(name);
      if (other !== undefined) {
        throw new Error(
          `skill ${quote(name)} is in both SkillInstall ${quote(other)} and ${quote(install)}; give one a targetName`,
        );
      }
      owners.set(name, install);
    }
  }
}

/** Writes the real trees of the skills in mounted ConfigMaps, and gives their names. */
export async function unpack(from: string[], to: string): Promise<string[]> {
  const mounts = new Map(from.map((folder) => [folder, readMounted(folder) ?? missing(folder)]));
  refuseRepeatedNames([...mounts.values()]);
  return write(mounts, to, { followRemovals: false });
}

function missing(from: string): never {
  throw new Error(`${quote(from)} has no ${INDEX_KEY}; mount the ConfigMap of a SkillInstall there`);
}

/** One of many passes. A mount that has become empty loses the skills that it gave. */
export async function unpackAgain(from: string[], to: string): Promise<string[]> {
  const mounts = new Map<string, Stored | undefined>();
  const errors: unknown[] = [];
  for (const folder of from) {
    try {
      mounts.set(folder, readMounted(folder));
    } catch (error) {
      // One damaged ConfigMap must not keep a denied skill in from another.
      errors.push(error);
    }
  }
  const names = await write(mounts, to, { followRemovals: true });
  if (errors.length > 0) throw errors[0];
  return names;
}

async function write(
  mounts: Map<string, Stored | undefined>,
  to: string,
  { followRemovals }: { followRemovals: boolean },
): Promise<string[]> {
  const sources = [...mounts].flatMap(([mount, stored]) => (stored ? [{ ...stored, mount }] : []));
  // Any user id must be able to reach the skills.
  process.umask(0o022);
  mkdirSync(to, { recursive: true });
  const root = Directory.open(to);
  try {
    await TreeWriter.using(root, '', async (writer) => {
      // Removals come first: they must not wait on a refusal, and may free a name that has moved.
      for (const { name, mount = '' } of followRemovals ? writer.installs : []) {
        if (mounts.has(mount) && !sources.some(({ index }) => index.install === name)) writer.removeOthers(name, []);
      }
      for (const { index } of sources) writer.removeOthers(index.install, index.skills);
      refuseRepeatedNames(sources);
      for (const { index, open, mount } of sources) {
        await writer.write({ ...shareOf(index.install, index), mount }, async (skills) => onlySkills(open(), skills));
      }
    });
  } finally {
    root.close();
  }
  return sources.flatMap(({ index }) => index.skills.map(({ name }) => name));
}
