import { expect, test } from 'vitest';
import { broken, digestOf, inventory, policyWith, sound, verdictFor } from '../../../test/support/verdict.ts';
import { approvedDraft, candidateOf, withDraft, withoutSuperseded } from './candidate.ts';

const gate = { approval: 'Manual' };

test('a candidate lists what is added, changed and removed, and a broken skill as none of them', () => {
  const published = inventory(...['same', 'changed', 'deleted', 'missing', 'broken'].map((name) => sound(name)));
  const skills = [
    sound('same'),
    sound('changed', 2),
    sound('new'),
    broken('missing', 'SkillNotFound'),
    broken('broken'),
  ];
  expect(candidateOf('r', verdictFor({ skills, published }), published)).toMatchObject({
    reason: 'SkillNotFound',
    changes: { added: ['new'], changed: ['changed'], removed: ['deleted', 'missing'] },
  });
});

test('published content has a candidate only while a part awaits the admin', () => {
  const skills = [sound('a'), sound('b')];
  const policy = policyWith({ requireApproval: true, approved: [skills[0].digest] });
  expect(candidateOf('r', verdictFor({ skills }))).toBeUndefined();
  expect(candidateOf('r', verdictFor({ skills, policy }))?.reason).toBe('ApprovalRequired');
});

test('changes beyond 200 are counted', () => {
  const skills = Array.from({ length: 205 }, (_, n) => sound(`s${n}`));
  const { added, omitted } = candidateOf('r', verdictFor({ skills, gate })).changes;
  expect([added.length, omitted]).toEqual([200, 5]);
});

test('the history has the last ten contents, each once, newest first', () => {
  let history = [];
  for (const version of [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 5]) {
    history = withDraft(history, String(version), verdictFor({ skills: [sound('a', version)], gate }));
  }
  expect(
    withDraft(history, 'empty', verdictFor({}))
      .map(({ revision }) => revision)
      .join(),
  ).toBe('5,11,10,9,8,7,6,4,3,2');
});

test.each([
  ['the digest names it', { digest: '2' }, '', '1', '2'],
  ['the digest is published', { digest: '2' }, '3', '2', undefined],
  ['the admin approved several', {}, '12', undefined, '2'],
  ['the admin approved an older one', {}, '1', '2', undefined],
  ['the tenant has yet to review', gate, '3', '1', undefined],
])('the approved draft where %s', (_, spec, approved, published, expected) => {
  const history = [...'321'].map((digest) => ({ revision: digest, digest, awaiting: [digestOf(digest)] }));
  const policy = policyWith({ requireApproval: true, approved: [...approved].map(digestOf) });
  expect(approvedDraft(withoutSuperseded(history, published), spec, policy, published)?.revision).toBe(expected);
});

test('an approval does not roll back a revision of which only a part is published', () => {
  const history = [...'321'].map((digest) => ({ revision: digest, digest, awaiting: [digestOf(digest)] }));
  const policy = policyWith({ requireApproval: true, approved: [digestOf('1')] });
  expect(approvedDraft(withoutSuperseded(history, '2'), {}, policy, 'of a part')).toBeUndefined();
});
