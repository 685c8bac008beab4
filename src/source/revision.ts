import type { Location } from './source.ts';

export interface Revision {
  /** Absent where a commit was asked for. */
  ref?: string;
  commit: string;
}

/** `main@sha1:…` or `sha1:…`, as Flux writes them. */
export function formatRevision({ ref, commit }: Revision): string {
  return ref === undefined ? `sha1:${commit}` : `${ref}@sha1:${commit}`;
}

/** The location that a recorded revision was pulled from, with its commit in place of its ref. */
export function locationAt(locations: Location[], revision: string): Location {
  const [, ref, commit = revision] = /^(?:(.*)@)?sha1:([0-9a-f]{40})$/.exec(revision) ?? [];
  const pulled = locations.find((location) => location.ref === ref) ?? locations[0];
  return { ref: commit, path: pulled?.path ?? '' };
}
