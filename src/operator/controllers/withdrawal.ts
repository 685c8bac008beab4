import { type Problem, reworded } from '../../api/failure.ts';
import type { Place } from '../../api/install-status.ts';
import { installDigest } from '../../bundle/digest.ts';
import type { Published } from '../../bundle/publication.ts';
import { denialFor } from '../../policy/deny.ts';
import type { AnyPolicy } from '../../policy/governing.ts';
import { isSamePlace, NOTHING, titleOf } from '../targets/target.ts';
import type { Holdings } from './holdings.ts';
import type { Run } from './run.ts';
import { withFailures } from './skill-report.ts';

/** Takes denied skills out of every target, and says whether any had been published. */
export async function withdrawDenied(run: Run, holdings: Holdings): Promise<boolean> {
  const { status, policies } = run;
  const { recorded, unrecorded } = holdings;
  const { pending } = status;
  const denied = deniedIn(recorded, policies);
  const unconfirmed = new Set([unrecorded, pending].flatMap((content) => [...deniedIn(content, policies).keys()]));
  if (denied.size === 0 && unconfirmed.size === 0) return false;

  // Said first, so that it shows even if a target cannot be reached.
  Object.assign(status, withFailures(status, denied));
  const skills = recorded?.skills.filter(({ name }) => !denied.has(name)) ?? [];
  const remaining = { ...(recorded ?? NOTHING), skills, digest: installDigest(skills) };
  let version: string | undefined;
  for (const place of status.places ?? []) {
    const left = await holdings
      .target(place)
      .withdraw(remaining, [...denied.keys(), ...unconfirmed])
      .catch((error: unknown) => unlessLeaving(run, holdings, place, error));
    if (isSamePlace(place, recorded?.place)) version = left;
  }
  status.pending = pending && { ...pending, skills: pending.skills.filter(({ name }) => !unconfirmed.has(name)) };
  holdings.isIntact &&= version !== undefined;
  if (recorded) holdings.record({ ...remaining, version }, recorded.place, recorded.request);
  return denied.size > 0;
}

/** A target that the install is leaving is cleared once the new one is written, so it need not hold that up. */
function unlessLeaving({ install, waiter }: Run, holdings: Holdings, place: Place, error: unknown): undefined {
  const isLeaving = !isSamePlace(place, holdings.place) && !install.spec.suspend;
  if (isLeaving && !waiter.signal.aborted) return undefined;
  throw reworded(error, `a denied skill is still in ${titleOf(place)}: `);
}

/** The denied skills among those that a target holds, or may hold, by their folders. */
function deniedIn(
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
