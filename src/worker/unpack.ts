import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../api/failure.ts';
import { quote } from '../api/printable.ts';
import { head } from '../bundle/bytes.ts';
import { fromKeys, INDEX_KEY, type Stored } from '../bundle/config-map.ts';
import { Directory } from '../bundle/folder/directory.ts';
import { TreeWriter } from '../bundle/folder/tree-writer.ts';
import type { Files, StreamFile } from '../bundle/stream.ts';

/** The kubelet swaps this link to change all of a mounted ConfigMap's keys at once. */
const SNAPSHOT_LINK = '..data';

function readMounted(from: string): Stored {
  const folder = existsSync(join(from, SNAPSHOT_LINK)) ? realpathSync(join(from, SNAPSHOT_LINK)) : from;
  if (!existsSync(join(folder, INDEX_KEY))) {
    throw new Error(`${quote(from)} has no ${INDEX_KEY}; mount the whole ConfigMap of a SkillInstall there`);
  }
  const names = readdirSync(folder).filter((name) => statSync(join(folder, name)).isFile());
  try {
    return fromKeys(new Map(names.map((name) => [name, readFileSync(join(folder, name))])));
  } catch (error) {
    throw new Error(`${quote(from)} is not as Skillgate wrote it: ${messageOf(error)}`);
  }
}

function refuseRepeatedNames(sources: Stored[]): void {
  const owners = new Map<string, string>();
  for (const { install, skills } of sources.map(({ index }) => index)) {
    for (const { name } of skills) {
      const other = owners.get(name);
      if (other !== undefined) {
        throw new Error(
          `skill ${quote(name)} is in both SkillInstall ${quote(other)} and ${quote(install)}; drop it from one`,
        );
      }
      owners.set(name, install);
    }
  }
}

async function* only(files: Files, skills: number[]): AsyncGenerator<StreamFile> {
  const positions = new Map(skills.map((skill, position) => [skill, position]));
  for await (const file of files) {
    const skill = positions.get(file.skill);
    if (skill === undefined) await head(file.bytes, 0);
    else yield { ...file, skill };
  }
}

/** Writes the real trees of the skills in mounted ConfigMaps, and gives their names. */
export async function unpack(from: string[], to: string): Promise<string[]> {
  const sources = from.map(readMounted);
  refuseRepeatedNames(sources);
  mkdirSync(to, { recursive: true });
  const root = Directory.open(to);
  try {
    const writer = await TreeWriter.open(root);
    for (const { index, open } of sources) await writer.write(index, async (skills) => only(await open(), skills));
  } finally {
    root.close();
  }
  return sources.flatMap(({ index }) => index.skills.map(({ name }) => name));
}
