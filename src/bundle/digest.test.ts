import { expect, test } from 'vitest';
import { installDigest, SkillDigests } from './digest.ts';
import type { StreamFile } from './stream.ts';

// Digests are stored and pinned, so these must never change. They come from printf, `sort -z` and sha256sum.
const SKILL_DIGEST = 'sha256:c5849d89e93423046fa1b82b70471ed79669f3e7bc0dc8615f62583732a53ed7';
const INSTALL_DIGEST = 'sha256:a46c8b44c7ab24ec8f64da4fdc267947fb3789256141a32b37997bc2ef6c926e';

function file(path: string, text: string, executable = false): StreamFile {
  return { skill: 0, path, executable, size: text.length, bytes: [...text].map((letter) => Buffer.from(letter)) };
}
const others = [file('scripts/技.sh', 'run\n', true), file('empty', '')];
const files = [file('SKILL.md', 'hello\n'), ...others];
const digestOf = async (list: StreamFile[], skill = 0) => (await new SkillDigests().consume(list)).of(skill);

test("a skill's digest is the stored value, whatever its order and position", async () => {
  expect(await digestOf(files)).toBe(SKILL_DIGEST);
  const second = files.toReversed().map((item) => ({ ...item, skill: 1 }));
  expect(await digestOf([file('other', 'x'), ...second], 1)).toBe(SKILL_DIGEST);
});

test.each([
  ['bytes', [file('SKILL.md', 'hello')]],
  ['paths', [file('skill.md', 'hello\n')]],
  ['executable bits', [file('SKILL.md', 'hello\n', true)]],
  ['empty files', [file('SKILL.md', 'hello\n'), file('more', '')]],
])('it covers %s', async (_, changed) => {
  expect(await digestOf([...changed, ...others])).not.toBe(SKILL_DIGEST);
});

test("an install's digest is the stored value, in any order", () => {
  const skills = [
    { name: 'pdf', digest: 'sha256:bb' },
    { name: 'word', digest: 'sha256:aa' },
  ];
  expect([installDigest(skills), installDigest(skills.toReversed())]).toEqual([INSTALL_DIGEST, INSTALL_DIGEST]);
});
