import type { SkillRequest } from '../api/skill-install.ts';

/** A ref (absent: the default branch) and a folder in it (empty: the root). */
export interface Location {
  ref?: string;
  path: string;
}

export interface Repository {
  host: string;
  /** `github.com/acme/skills`: what policies match and messages name. */
  name: string;
  /** The base of git's smart HTTP requests. */
  url: string;
}

export interface GitSource extends Repository {
  kind: 'git';
  /** More than one for a link such as `…/tree/feature/x/skills`, where only the server knows where the ref ends. */
  locations: Location[];
  /** A range of versions, whose highest tag is the ref. */
  semver?: string;
  /** Absent: all that the source offers. */
  skills?: SkillRequest[];
}

/** Recognised by its spelling and judged by its host, but not something that Skillgate can pull. */
export interface OtherSource {
  kind: 'oci' | 'archive' | 'file' | 'modelscope' | 'well-known';
  host: string;
}

export type Source = GitSource | OtherSource;
