import type { PublishedSkill } from '../api/install-status.ts';
import { head } from './bytes.ts';
import type { Files, StreamFile } from './stream.ts';

/** What a target holds. It is written together with the content. */
export interface Published {
  revision: string;
  digest: string;
  /** The repository's name, and any that it redirected to. */
  repositories: string[];
  skills: PublishedSkill[];
}

/** Content on its way to a target. */
export interface Publication extends Published {
  /** The bytes in each skill. */
  sizes: number[];
  /** The files of the skills at the given positions, in rising order, numbered by their place in that list. */
  read(skills: readonly number[]): Files;
}

/** The digest of a skill's files in a target, which a `targetName` makes differ from that as pulled. */
export function writtenDigest({ digest, renamed }: PublishedSkill): string {
  return renamed?.digest ?? digest;
}

/** `Publication.read` for content that can only be read from its start. */
export async function* onlySkills(files: Promise<Files>, skills: readonly number[]): AsyncGenerator<StreamFile> {
  const positions = new Map(skills.map((skill, position) => [skill, position]));
  for await (const file of await files) {
    const skill = positions.get(file.skill);
    if (skill === undefined) await head(file.bytes, 0);
    else yield { ...file, skill };
  }
}
