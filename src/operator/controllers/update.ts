import type { LastPull } from '../../api/install-status.ts';
import { fingerprint } from '../../bundle/digest.ts';
import type { Grant } from '../../policy/authorize.ts';
import { originOf, type Verdict } from '../../policy/decide.ts';
import type { Obtained } from '../pulls/pull-job.ts';
import { contentUnavailable, type Resolution } from '../pulls/pulls.ts';
import { approvedDraft, candidateOf, withDraft, withoutSuperseded } from './candidate.ts';
import { offer, offerEarlier } from './content.ts';
import type { Holdings } from './holdings.ts';
import type { Run } from './run.ts';
import { skillReport } from './skill-report.ts';

/** The last pull, if it was for what the spec asks now. */
export function lastPullOf({ install, status }: Run, grant: Grant): LastPull | undefined {
  return status.lastPull?.request === requestHash(grant, install.spec.skills) ? status.lastPull : undefined;
}

function requestHash({ source }: Grant, skills: Run['install']['spec']['skills']): string {
  // Sorted, because putting the list in another order asks for nothing new.
  const entries = (skills ?? source.skills)?.map(({ name, path, targetName }) => fingerprint([name, path, targetName]));
  return fingerprint([{ ...source, skills: undefined }, entries?.sort()]);
}

/** Gets the content that the ref stands for, or has a sandbox find that out, and acts on it. */
export async function update(
  run: Run,
  holdings: Holdings,
  grant: Grant,
  known: Resolution | undefined,
): Promise<Verdict> {
  const { parts, install, status, waiter } = run;
  const before = lastPullOf(run, grant);
  const pulled = await parts.pulls.obtain(grant, known?.revision, install.metadata.namespace, waiter);
  if (before) checkUnchanged(run, pulled);
  const { revision } = pulled;
  const history = before?.history ?? [];
  const lastPull = {
    request: requestHash(grant, install.spec.skills),
    revision,
    refsHash: (known ?? pulled).refsHash,
    history,
  };
  status.lastPull = lastPull;

  let verdict = await offer(run, holdings, pulled);
  const earlier = verdict.action !== 'publish' && approvedDraft(history, install.spec, grant.policy, status.digest);
  if (earlier && earlier.revision !== revision && (await offerEarlier(run, holdings, earlier))) {
    verdict = await offer(run, holdings, pulled);
  }
  status.lastPull = { ...lastPull, history: withoutSuperseded(withDraft(history, revision, verdict), status.revision) };
  status.candidate = candidateOf(revision, verdict, status.inventory?.skills);
  // With nothing published, the results explain why.
  if (!status.skillCount)
    Object.assign(
      status,
      verdict.action === 'hold' && verdict.accepted.length > 0 ? skillReport([]) : skillReport(verdict.skills),
    );
  return verdict;
}

/** A commit's content cannot change. If it seems to have, a sandbox has lied, then or now. */
function checkUnchanged({ status }: Run, { revision, skills }: Obtained): void {
  if (revision !== status.revision) return;
  const published = new Map(status.inventory?.skills.map(({ origin, digest }) => [origin, digest]));
  const differs = skills.some(
    (skill) => skill.digest && (published.get(originOf(skill)) ?? skill.digest) !== skill.digest,
  );
  if (differs) throw contentUnavailable(revision, 'the source now gives other bytes');
}
