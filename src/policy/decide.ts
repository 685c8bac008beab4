import type { Problem } from '../api/failure.ts';
import { quote, shortList } from '../api/printable.ts';
import type { PublishedSkill } from '../api/skill-install.ts';
import type { Policy } from '../api/skill-source-policy.ts';
import { fingerprint, installDigest } from '../bundle/digest.ts';
import { departsFromSpecification } from '../skill/findings.ts';
import type { FailedSkill, InspectedSkill, SoundSkill } from '../skill/inspect.ts';

export interface Case {
  /** In the order asked. */
  skills: InspectedSkill[];
  published: readonly PublishedSkill[];
  policy: Policy;
}

export interface Verdict {
  /** `hold` and `refuse` both leave the target alone; a held pull is shown as the candidate. */
  action: 'publish' | 'hold' | 'refuse';
  skills: InspectedSkill[];
  accepted: SoundSkill[];
  /** Of the accepted skills. */
  digest: string;
  /** Why the install is not ready. */
  problem?: Problem;
}

const NO_SKILLS: Problem = {
  reason: 'NoSkillsFound',
  message: 'the source has no folder with a SKILL.md; check source.url, source.ref and source.path',
};

export const originOf = ({ path }: { path: string }): string => fingerprint(path).slice(0, 12);

export function decide({ skills: pulled, published, policy }: Case): Verdict {
  const skills = withoutRepeats(pulled.map((skill) => judge(skill, policy)));
  const accepted = skills.filter((skill): skill is SoundSkill => !('problem' in skill));
  const failed = skills.filter((skill) => 'problem' in skill);
  const verdict = { skills, accepted, digest: installDigest(accepted) };

  const lost = failed.filter(wasPublished(published, accepted));
  if (lost.length > 0) return { ...verdict, action: 'hold', problem: summary(lost, 'the update is held: ') };
  if (accepted.length === 0) return { ...verdict, action: 'refuse', problem: summary(failed) ?? NO_SKILLS };
  return { ...verdict, action: 'publish', problem: summary(failed) };
}

function judge(skill: InspectedSkill, { name, spec }: Policy): InspectedSkill {
  if ('problem' in skill) return skill;
  const departure = spec.validation === 'Strict' && skill.findings.find(departsFromSpecification);
  if (!departure) return skill;
  const message = `${departure.message} (${departure.code}); SkillSourcePolicy ${quote(name)} has validation: Strict`;
  return { ...skill, problem: { reason: 'SpecViolation', message } };
}

/** Two skills cannot share a folder. One skill that was asked for in two ways is no clash. */
function withoutRepeats(skills: InspectedSkill[]): InspectedSkill[] {
  const holders = new Map<string, InspectedSkill>();
  return skills.flatMap((skill): InspectedSkill[] => {
    if ('problem' in skill) return [skill];
    const holder = holders.get(skill.name);
    if (!holder) holders.set(skill.name, skill);
    if (!holder || holder.path === skill.path) return holder ? [] : [skill];
    const message = `${quote(skill.path)} has the same name as ${quote(holder.path)}; keep one of them`;
    return [{ ...skill, problem: { reason: 'Conflict', message } }];
  });
}

/** A skill whose SKILL.md broke has lost its name, so it is also known by where it came from. */
function wasPublished(published: readonly PublishedSkill[], accepted: SoundSkill[]): (skill: FailedSkill) => boolean {
  const staying = new Set(accepted.map(({ name }) => name));
  const leaving = published.filter(({ name }) => !staying.has(name));
  const names = new Set(leaving.map(({ name }) => name));
  const origins = new Set(leaving.map(({ origin }) => origin));
  return (skill) => names.has(skill.name) || (skill.problem.reason !== 'SkillNotFound' && origins.has(originOf(skill)));
}

function summary([first, ...others]: FailedSkill[], prefix = ''): Problem | undefined {
  if (!first) return undefined;
  const more = others.length > 0 ? ` (also failed: ${shortList(others.map(({ name }) => name))})` : '';
  return {
    reason: first.problem.reason,
    message: `${prefix}skill ${quote(first.name)}: ${first.problem.message}${more}`,
  };
}
