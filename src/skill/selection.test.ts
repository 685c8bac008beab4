import { expect, test } from 'vitest';
import { pullFrom } from '../../test/support/local-pull.ts';
import { skills } from '../../test/support/repository.ts';
import { inOrderAsked } from './selection.ts';

test.each([
  [undefined, ['a', 'b']],
  [
    [{ name: 'b' }, { name: 'missing' }, { name: 'a' }],
    ['b', 'missing', 'a'],
  ],
  [[{ name: 'a' }, { name: 'A' }, { name: 'a', targetName: 'a' }], ['a as a']],
  [
    [{ name: 'b', targetName: 'x' }, { name: 'a' }, { name: 'b' }],
    ['b as x', 'a', 'b'],
  ],
  [[{ name: 'a', path: 'skills/a/', targetName: 'x' }], ['a as x']],
])('%j gives %j', async (asked, expected) => {
  const pulled = await pullFrom(skills('a', 'b'), { skills: asked });
  const listed = inOrderAsked({ source: { url: 'acme/skills' }, skills: asked }, pulled.skills);
  expect(listed.map(({ name, targetName }) => (targetName ? `${name} as ${targetName}` : name))).toEqual(expected);
});
