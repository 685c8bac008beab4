import { describe, expect, test } from 'vitest';
import { publicationWith, type Skills } from '../../../test/support/publication.ts';
import { toKeys } from '../../bundle/config-map.ts';
import { contentOf, salvage, verified } from './config-map-object.ts';

const [a, b] = [{ 'SKILL.md': '\xef\xbb\xbfa\r\n' }, { 'SKILL.md': 'b', 'logo.png': '\x89\0' }];
const stored = async (content: Skills) => contentOf(await toKeys('docs', await publicationWith(content)));

async function published(content: Skills) {
  const { sizes: _sizes, read: _read, ...rest } = await publicationWith(content);
  return rest;
}

describe.each([
  ['readable', { 'SKILL.md': 'c' }],
  ['compressed', { 'SKILL.md': 'c'.repeat(2 ** 20) }],
])('the %s layout', (_, c) => {
  test('verifies as what was published', async () => {
    expect(await verified(await stored({ a, b, c }))).toEqual(await published({ a, b, c }));
  });

  test('gives up a denied skill with no source, as if it had never been there', async () => {
    const rest = await salvage(await stored({ a, b, c }), await published({ b, c }));
    expect(contentOf(await toKeys('docs', rest))).toEqual(await stored({ b, c }));
  });

  test.each([
    ['an added key', (data) => Object.assign(data, { extra: '' })],
    ['a broken index', (data) => Object.assign(data, { 'index.json': '{' })],
    ['a renamed skill', (data) => Object.assign(data, { 'index.json': data['index.json'].replace('"a"', '"z"') })],
  ])('does not verify with %s', async (_, edit) => {
    const content = await stored({ a, b, c });
    edit(content.data);
    expect(await verified(content)).toBeUndefined();
  });

  test('does not verify with cut bytes', async () => {
    const content = await stored({ a, b, c });
    for (const [key, value] of Object.entries(content.binaryData)) content.binaryData[key] = value.slice(0, -4);
    expect(await verified(content)).toBeUndefined();
  });
});

test('a ConfigMap with no skills verifies', async () => {
  expect(await verified(await stored({}))).toEqual(await published({}));
});

test('salvage trusts the recorded digests, not an index that was edited to match', async () => {
  const rest = await salvage(await stored({ a: { 'SKILL.md': 'evil' }, b }), await published({ a, b }));
  expect(rest).toMatchObject(await published({ b }));
});

test('nothing is salvaged without an index', async () => {
  const rest = await salvage({ data: { 'b.SKILL.md': 'b' }, binaryData: {} }, await published({ b }));
  expect(rest).toMatchObject(await published({}));
});
