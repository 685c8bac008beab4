import type { PublishedSkill } from '../api/skill-install.ts';
import type { Files } from './stream.ts';

/** What a target holds. It is written together with the content. */
export interface Published {
  revision: string;
  digest: string;
  skills: PublishedSkill[];
}

/** Content on its way to a target. */
export interface Publication extends Published {
  /** The bytes in each skill. */
  sizes: number[];
  /** The files of the skills at the given positions, numbered by their place in that list. */
  read(skills: readonly number[]): Files;
}
