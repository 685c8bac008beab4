import type { Problem } from '../api/failure.ts';
import type { PublishedSkill } from '../api/install-status.ts';
import { quote, shortList } from '../api/printable.ts';
import type { InstallSpec } from '../api/skill-install.ts';
import { fingerprint, installDigest } from '../bundle/digest.ts';
import { type FailedSkill, folderOf, type InspectedSkill, type SoundSkill } from '../skill/inspect.ts';
import { judge, type Rules } from './judge.ts';

export interface Case extends Rules {
  /** In the order asked. */
  skills: readonly InspectedSkill[];
  published?: readonly PublishedSkill[];
  /** The tenant's own review. */
  gate: Pick<InstallSpec, 'digest' | 'approval'>;
}

/** Skills by their folders, with the digest of them all. */
export interface Content {
  digest: string;
  skills: { name: string; digest: string }[];
}

export type Verdict = {
  skills: InspectedSkill[];
  accepted: SoundSkill[];
  /** Of the accepted skills. */
  digest: string;
  /** What there would be once the admin has approved it all. */
  proposal: Content;
  /** The digests that the admin has yet to approve. */
  awaiting: string[];
} & (
  | { action: 'publish' }
  /** `hold` keeps the pull as the candidate. If it is `routine`, what is published stays as ready as it was. */
  | { action: 'hold' | 'refuse'; problem: Problem; routine?: boolean }
);

const NO_SKILLS: Problem = {
  reason: 'NoSkillsFound',
  message: 'the source has no folder with a SKILL.md; check source.url, source.ref and source.path',
};

export const originOf = ({ path }: { path: string }): string => fingerprint(path).slice(0, 12);

const isAwaiting = (skill: InspectedSkill): boolean =>
  'problem' in skill && skill.problem.reason === 'ApprovalRequired';

export function decide(given: Case): Verdict {
  const { published = [], gate } = given;
  const skills = judge(given.skills, given);
  const accepted = skills.filter((skill): skill is SoundSkill => !('problem' in skill));
  const failed = skills.filter((skill) => 'problem' in skill);
  const { digest } = contentOf(accepted);
  // A review cannot know which names a volume has free, so a taken one fails its skill and not the approval.
  const reviewable = given.taken?.size ? judge(given.skills, { ...given, taken: undefined }) : skills;
  const reviewed = contentOf(reviewable.filter((skill) => !('problem' in skill))).digest;
  const proposal = contentOf(reviewable.filter((skill) => !('problem' in skill) || isAwaiting(skill)));
  const awaiting = failed.filter(isAwaiting).flatMap((skill) => skill.digest ?? []);
  const verdict = { skills, accepted, digest, proposal, awaiting };

  const lost = summarize(failed.filter(wasPublished(published, accepted)));
  if (lost) return { ...verdict, action: 'hold', problem: { ...lost, message: `the update is held: ${lost.message}` } };
  const failure = summarize(failed);
  if (accepted.length === 0) {
    const isCandidate = awaiting.length > 0 || published.length > 0;
    return { ...verdict, action: isCandidate ? 'hold' : 'refuse', problem: failure ?? NO_SKILLS };
  }

  const current = published.length > 0 ? installDigest(published) : undefined;
  // Manual without a digest accepts no change.
  const wanted = gate.digest ?? (gate.approval === 'Manual' ? current : digest);
  if (wanted === digest || wanted === reviewed) return { ...verdict, action: 'publish' };
  const routine = current !== undefined && wanted === current;
  if (routine || gate.digest === undefined) {
    const message = `a draft waits for review; see status.candidate, and approve it with spec.digest: ${proposal.digest}`;
    return { ...verdict, action: 'hold', routine, problem: { reason: 'ApprovalPending', message } };
  }
  const message = `spec.digest is ${gate.digest} but the source gives ${digest}; review status.candidate, or set source.ref to the revision that was reviewed`;
  return { ...verdict, action: 'hold', problem: failure ?? { reason: 'DigestMismatch', message } };
}

function contentOf(chosen: InspectedSkill[]): Content {
  const skills = chosen.map((skill) => ({ name: folderOf(skill), digest: skill.digest ?? '' }));
  return { skills, digest: installDigest(skills) };
}

/** A skill whose SKILL.md broke has lost its name, so it is also known by where it came from. */
function wasPublished(published: readonly PublishedSkill[], accepted: SoundSkill[]): (skill: FailedSkill) => boolean {
  const staying = new Set(accepted.map(folderOf));
  const leaving = published.filter(({ name }) => !staying.has(name));
  const names = new Set(leaving.flatMap(({ name, renamed }) => [name, renamed?.from]));
  const origins = new Set(leaving.map(({ origin }) => origin));
  return (skill) =>
    names.has(folderOf(skill)) ||
    names.has(skill.name) ||
    (skill.problem.reason !== 'SkillNotFound' && origins.has(originOf(skill)));
}

/** The first failure in full, and the names of the others. */
export function summarize<R>([first, ...others]: { name: string; problem: { reason: R; message: string } }[]):
  | { reason: R; message: string }
  | undefined {
  if (!first) return undefined;
  const more = others.length > 0 ? ` (also failed: ${shortList(others.map(({ name }) => name))})` : '';
  return { reason: first.problem.reason, message: `skill ${quote(first.name)}: ${first.problem.message}${more}` };
}
