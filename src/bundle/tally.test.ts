import { expect, test } from 'vitest';
import { checkTotals, MAX_FILES_PER_JOB, SkillTally } from './tally.ts';

const LIMITS = { files: 3, entries: 5, depth: 3, size: 10, skills: 2, totalSize: 15 };
const fault = (reason: string, text: string) =>
  expect.objectContaining({ reason, message: expect.stringContaining(text) });

function tally(paths: string[], bytes = 0): SkillTally {
  const counted = new SkillTally(LIMITS);
  for (const path of paths) counted.add(path, 'file');
  counted.addBytes(bytes);
  return counted;
}

test('a skill at every limit passes, with each folder counted once', () => {
  expect(tally(['a/b/c', 'a/b/d', `${'技'.repeat(85)}`], 10)).toMatchObject({ files: 3, bytes: 10 });
});

test.each([
  [['a', 'b', 'c', 'd'], 0, "4 files, over the policy's limits.files of 3"],
  [['a/b/c', 'd/e/f'], 0, "6 entries, over the policy's limits.entries of 5"],
  [['a/b/c/d'], 0, "depth 4, over the policy's limits.depth of 3"],
  [['a'], 11, "11 bytes, over the policy's limits.size of 10"],
])('%j with %i bytes is over a limit', (paths, bytes, text) => {
  expect(() => tally(paths, bytes)).toThrow(fault('LimitExceeded', text));
});

test.each([
  ...['', '.', '..', '/a', 'a/', 'a//b', 'a/../b'].map((path): [string[], string] => [[path], 'does not stay below']),
  [['a/.GIT/config'], '.git folder'],
  [['a\\b'], 'backslash'],
  [['a\0b'], 'NUL'],
  [['\ud800'], 'UTF-8'],
  [['技'.repeat(86)], 'over 255 bytes'],
  [['a/'.repeat(1025)], 'over 2048 bytes'],
  [['a', 'a'], 'appears twice'],
  [['a/b', 'a'], 'appears twice'],
  [['a', 'a/b/c'], 'below a file'],
])('unsafe paths %#', (paths, text) => {
  expect(() => tally(paths)).toThrow(fault('UnsafePath', text));
});

test.each([
  ['skills', 'limits.skills of 2'],
  ['bytes', 'limits.totalSize of 15'],
  ['files', 'fixed limit of 50000'],
] as const)("a job's %s pass at the figure and not beyond", (key, text) => {
  const most = { skills: 2, bytes: 15, files: MAX_FILES_PER_JOB };
  checkTotals(most, LIMITS);
  expect(() => checkTotals({ ...most, [key]: most[key] + 1 }, LIMITS)).toThrow(fault('LimitExceeded', text));
});
