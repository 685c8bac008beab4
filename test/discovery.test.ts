import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { type Order, problem, pullFrom, summary } from './support/local-pull.ts';
import { type Files, link, skillFile, skills } from './support/repository.ts';

/** A skill in each folder, named after it. */
const at = (...folders: string[]): Files =>
  Object.fromEntries(folders.map((folder) => [`${folder}/SKILL.md`, skillFile(posix.basename(folder))]));
const internal = { 'skills/x/SKILL.md': '---\nname: x\ndescription: d\nmetadata:\n  internal: true\n---\n' };
const installed = {
  ...at('.agents/skills/theirs', '.claude/skills/own', 'skills/a'),
  'skills-lock.json': JSON.stringify({ version: 1, skills: { theirs: {}, a: {} } }),
};
const marketplace = JSON.stringify({
  metadata: { pluginRoot: './plugins' },
  plugins: [
    { source: './one' },
    { source: './two', skills: ['./extra/c', 7, '../../../out'] },
    { source: { source: 'github', repo: 'acme/other' } },
  ],
});

test.each<[string, Files, Order, string[]]>([
  ['a skill at the root is the only one', { 'SKILL.md': skillFile('top'), ...skills('a') }, {}, ['top@']],
  ['so is one at path', at('t/a', 't/a/skills/b', 'c'), { path: 't/a' }, ['a@t/a']],
  ['path is the root of the search', at('t/a', 't/skills/b', 'c'), { path: 't' }, ['a@t/a', 'b@t/skills/b']],
  [
    'children of the root come first, then skills/, then agent folders',
    at('.claude/skills/d', '.agents/skills/c', 'skills/b', 'z', 'docs/not'),
    {},
    ['z@z', 'b@skills/b', 'c@.agents/skills/c', 'd@.claude/skills/d'],
  ],
  [
    'the hidden collections count as roots',
    at('skills/.curated/1/2/a', 'skills/.experimental/b', 'skills/.system/c'),
    {},
    ['b@skills/.experimental/b', 'c@skills/.system/c', 'a@skills/.curated/1/2/a'],
  ],
  ['collections are three levels deep', at('skills/1/2/a', 'skills/1/2/3/b'), {}, ['a@skills/1/2/a']],
  [
    'marketplace.json declares skills',
    {
      ...at('a', 'plugins/one/skills/b', 'plugins/two/extra/c', 'plugins/x/skills/d'),
      '.claude-plugin/marketplace.json': marketplace,
    },
    {},
    ['a@a', 'b@plugins/one/skills/b', 'c@plugins/two/extra/c'],
  ],
  [
    'so does plugin.json, and a broken manifest is passed over',
    { ...at('a', 'x/b'), '.claude-plugin/plugin.json': '{"skills":["./x/b"]}', '.claude-plugin/marketplace.json': '{' },
    {},
    ['a@a', 'b@x/b'],
  ],
  ['an internal skill is hidden', { ...internal, ...skills('a') }, {}, ['a@skills/a']],
  ['unless it is named', internal, { skills: ['x'] }, ['x@skills/x']],
  [
    'the fallback goes five levels deep, outside build output',
    at('1/2/3/4/a', '1/2/3/4/5/b', 'node_modules/c', '.git/d', 'x/dist/e', 'build/f'),
    {},
    ['a@1/2/3/4/a'],
  ],
  ['nothing is found in a repository without skills', { 'README.md': 'x' }, {}, []],
  ['the search does not go below a skill', at('skills/a', 'skills/a/b'), {}, ['a@skills/a']],
  ['nor below a skill.md', { 'skills/a/skill.md': skillFile('a'), ...at('skills/a/b') }, {}, ['a@skills/a']],
  ['a page called skill.md is no skill', { 'skills/a/skill.md': '# Hi', ...at('skills/a/b') }, {}, ['b@skills/a/b']],
  [
    'nor through a link',
    { ...at('a', 'x/b'), 'skills/b': link('../x/b'), '.claude/skills': link('../x') },
    {},
    ['a@a'],
  ],
  ['what the repository installed is skipped', installed, {}, ['a@skills/a', 'own@.claude/skills/own']],
  ['unless it is named', installed, { skills: ['theirs'] }, ['theirs@.agents/skills/theirs']],
  [
    'a name is found at any depth',
    at('a', 'a/b', '1/2/3/4/5/6/c'),
    { skills: ['c', 'b'] },
    ['c@1/2/3/4/5/6/c', 'b@a/b'],
  ],
  [
    'and through links, even beside a cycle',
    { ...at('x/b'), 't/b': link('../x/b'), 't/loop': link('.'), 't/bad': link('/etc') },
    { path: 't', skills: ['b', 'bad'] },
    ['b@t/b', 'bad!UnsafeLink'],
  ],
  ['path picks a duplicate', at('a', 'skills/a'), { skills: [{ name: 'a', path: 'skills/a' }] }, ['a@skills/a']],
  [
    'from the searched folder too',
    at('t/a', 't/x/a'),
    { path: 't', skills: [{ name: 'a', path: 'x/a' }] },
    ['a@t/x/a'],
  ],
  ['but not a skill of another name', at('a', 'b'), { skills: [{ name: 'a', path: 'b' }] }, ['a!SkillNotFound']],
  ['a broken skill loses its name to a sound one', { 'a/SKILL.md': 'x', ...skills('a') }, {}, ['a@skills/a']],
  ['"@" picks a skill', skills('a', 'b'), { url: 'acme/skills@b' }, ['b@skills/b']],
])('%s', async (_, files, order, expected) => {
  expect(summary(await pullFrom(files, order))).toEqual(expected);
});

test('a skill at the root comes with everything beside it', async () => {
  const { files } = await pullFrom({ 'SKILL.md': skillFile('top'), LICENSE: 'x', ...skills('a') });
  expect(Object.keys(files).sort()).toEqual(['top/LICENSE', 'top/SKILL.md', 'top/skills/a/SKILL.md']);
});

test.each([undefined, ['a']])('the first of one name wins and the loser is reported (asked: %j)', async (asked) => {
  const pulled = await pullFrom(at('.claude/skills/a', 'skills/a'), { skills: asked });
  const finding = { code: 'DuplicateName', message: expect.stringContaining('".claude/skills/a"') };
  expect(pulled.skills).toMatchObject([{ path: 'skills/a', findings: [finding] }]);
});

test('results come in the order asked, and a missing skill gets the nearest name', async () => {
  const pulled = await pullFrom(skills('docx', 'pdf', 'xlsx'), { skills: ['xlsx', 'pfd', 'docx', 'xlsx'] });
  expect(summary(pulled)).toEqual(['xlsx@skills/xlsx', 'pfd!SkillNotFound', 'docx@skills/docx']);
  expect(pulled.skills[1]).toMatchObject({ problem: problem('SkillNotFound', 'did you mean "pdf"?') });
});

test.each(['missing', 'README.md', '--help'])('path %s is not a folder', async (path) => {
  await expect(pullFrom({ 'README.md': 'x' }, { path })).rejects.toMatchObject(problem('PathNotFound', `"${path}"`));
});
