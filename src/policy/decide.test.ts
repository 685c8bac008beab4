import { expect, test } from 'vitest';
import { broken, digestOf, inventory, policyWith, sound, verdictFor } from '../../test/support/verdict.ts';
import { installDigest } from '../bundle/digest.ts';
import { denialFor } from './deny.ts';

const [a, a2, b] = [sound('a'), sound('a', 2), sound('b')];
const published = inventory(a);
const pin = (...skills) => ({ digest: installDigest(skills) });
const manual = { approval: 'Manual' };
const approving = (...skills) => policyWith({ requireApproval: true, approved: skills.map(({ digest }) => digest) });

test.each([
  ['a first pull', { skills: [a, b] }, 'publish'],
  ['no skills', { skills: [] }, 'refuse NoSkillsFound'],
  ['no skills any more', { skills: [], published }, 'hold NoSkillsFound'],
  ['only a broken skill', { skills: [broken('a')] }, 'refuse InvalidSkill'],
  ['a new broken skill', { skills: [a2, broken('b')], published }, 'publish'],
  ['a skill deleted upstream', { skills: [b], published }, 'publish'],
  ['a published skill that breaks', { skills: [broken('a'), b], published }, 'hold InvalidSkill'],
  ['one that loses its name', { skills: [broken('x', undefined, a.path), b], published }, 'hold InvalidSkill'],
  ['one asked for and gone', { skills: [broken('a', 'SkillNotFound', ''), b], published }, 'hold SkillNotFound'],
  ['a matching pin', { skills: [a], gate: pin(a) }, 'publish'],
  ['another pin', { skills: [a2], gate: pin(a) }, 'hold DigestMismatch'],
  ['a pin that a failure breaks', { skills: [a, broken('b')], gate: pin(a, b) }, 'hold InvalidSkill'],
  ['an update behind a pin', { skills: [a2], published, gate: pin(a) }, 'hold ApprovalPending routine'],
  ['a first draft', { skills: [a], gate: manual }, 'hold ApprovalPending'],
  ['a later draft', { skills: [a2], published, gate: manual }, 'hold ApprovalPending routine'],
  ['no change under review', { skills: [a], published, gate: manual }, 'publish'],
  ['an approved draft', { skills: [a2], published, gate: { ...manual, ...pin(a2) } }, 'publish'],
  ["a pin for the admin's approval", { skills: [a], gate: pin(a), policy: approving() }, 'hold ApprovalRequired'],
  ['an unapproved update', { skills: [a2, b], published, policy: approving(a, b) }, 'hold ApprovalRequired'],
  ['an approved update', { skills: [a2], published, policy: approving(a2) }, 'publish'],
])('%s', (_, given, expected) => {
  const { action, problem, routine } = verdictFor(given);
  expect([action, problem?.reason, routine && 'routine'].filter(Boolean).join(' ')).toBe(expected);
});

test('what awaits the admin is proposed but not accepted', () => {
  expect(verdictFor({ skills: [a, b], policy: approving(a) })).toMatchObject({
    action: 'publish',
    ...pin(a),
    proposal: pin(a, b),
    awaiting: [b.digest],
  });
});

const departing = sound('a', 1, { findings: [{ code: 'NameMismatch', message: 'it departs' }] });
const asA = { ...b, targetName: 'a' };
const denial = denialFor([policyWith({ deny: [{ skill: 'b' }] })], []);

test.each([
  ['one skill asked for twice', { skills: [a, a] }, ['ok']],
  ['two skills for one folder', { skills: [a, asA] }, ['ok', 'Conflict']],
  ['a folder that is taken', { skills: [asA, b], taken: new Map([['a', 'taken']]) }, ['Conflict', 'ok']],
  ['a denied skill under another name', { skills: [asA, a], denial }, ['Denied', 'ok']],
  ['a denied skill that is approved', { skills: [b], denial, policy: approving(b) }, ['Denied']],
  ['a finding', { skills: [departing] }, ['ok']],
  ['a finding under Strict', { skills: [departing], policy: policyWith({ validation: 'Strict' }) }, ['SpecViolation']],
])('the results for %s', (_, given, expected) => {
  expect(verdictFor(given).skills.map(({ problem }) => problem?.reason ?? 'ok')).toEqual(expected);
});

test.each([
  [{ skill: 'A' }, true],
  [{ skill: 'b' }, false],
  [{ digest: a.digest }, true],
  [{ skill: 'a', digest: digestOf('other') }, false],
  [{ repository: 'git.example.test/acme/*' }, true],
  [{ repository: 'github.com/acme/renamed', skill: 'a' }, true],
  [{ repository: 'github.com/acme-evil/*', skill: 'a' }, false],
])('deny %j in a lesser policy matches: %s', (rule, matches) => {
  const policies = [policyWith({ priority: 9 }), policyWith({ deny: [rule] }, 'lesser')];
  const problem = denialFor(policies, ['git.example.test/ACME/skills', 'github.com/acme/renamed'])(a);
  expect(problem).toEqual(matches ? { reason: 'Denied', message: expect.stringContaining('"lesser"') } : undefined);
});
