import type { Problem } from '../../api/failure.ts';
import type { InstallStatus, PublishedSkill } from '../../api/install-status.ts';
import { MAX_SKILLS } from '../../api/skill-source-policy.ts';
import type { Published } from '../../bundle/publication.ts';
import { denialFor } from '../../policy/deny.ts';
import type { AnyPolicy } from '../../policy/governing.ts';

/** The denied skills among those that a target holds, or may hold, by their folders. */
export function deniedIn(
  content: Pick<Published, 'repositories' | 'skills'> | undefined,
  policies: AnyPolicy[],
): Map<string, Problem> {
  const denial = denialFor(policies, content?.repositories ?? []);
  return new Map(
    (content?.skills ?? []).flatMap(({ name, digest, renamed }) => {
      const problem = denial({ name: renamed?.from ?? name, digest });
      return problem ? [[name, problem] as const] : [];
    }),
  );
}

/** Adds the skills of a write that is about to start to those that a claim may hold beyond the inventory. */
export function withPending(
  { inventory, pending }: InstallStatus,
  { repositories, skills }: Published,
): InstallStatus['pending'] {
  const keyOf = ({ name, digest }: PublishedSkill): string => `${digest} ${name}`;
  const possible = new Map([...(pending?.skills ?? []), ...skills].map((skill) => [keyOf(skill), skill]));
  for (const skill of inventory?.skills ?? []) possible.delete(keyOf(skill));
  return {
    repositories: [...new Set([...(pending?.repositories ?? []), ...repositories])],
    skills: [...possible.values()].slice(-MAX_SKILLS),
  };
}
