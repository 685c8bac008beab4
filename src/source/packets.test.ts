import { expect, test } from 'vitest';
import { fullRefNames, listRefsCommand } from './packets.ts';

test('a command is framed in packets whose lengths count bytes', () => {
  expect(String(listRefsCommand(['技']))).toBe('0014command=ls-refs\n0001000csymrefs\n0013ref-prefix 技\n0000');
});

test.each([
  [undefined, ['HEAD']],
  ['HEAD', ['HEAD']],
  ['refs/tags/v1', ['refs/tags/v1']],
  ['pull/1/head', ['refs/heads/pull/1/head', 'refs/tags/pull/1/head']],
])('ref %s stands for %j', (ref, names) => {
  expect(fullRefNames(ref)).toEqual(names);
});
