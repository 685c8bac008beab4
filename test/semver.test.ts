import { describe, expect, test } from 'vitest';
import { parseSource } from '../src/source/parse.ts';
import { problem, pullFrom, repositoryWith } from './support/local-pull.ts';
import { skillFile } from './support/repository.ts';

test.each([
  [{ semver: '' }, 'is not a range'],
  [{ semver: ' , ' }, 'is not a range'],
  [{ semver: 'latest' }, 'is not a range'],
  [{ semver: '^1', ref: 'main' }, 'so is the ref "main"'],
  [{ semver: '^1', url: 'https://github.com/acme/skills/tree/dev/pdf' }, 'so is the ref'],
])('%j is refused', (source, text) => {
  const parse = () => parseSource({ source: { url: 'acme/skills', ...source } });
  expect(parse).toThrow(expect.objectContaining(problem('InvalidSource', text)));
});

describe.each([0, 2] as const)('over version %i of the protocol', (version) => {
  const server = { version, partialClone: true };

  function tagged() {
    const repository = repositoryWith();
    const commits: Record<string, string> = {};
    for (const tag of ['v1.9.0', 'v1.10.0', '2.0.0', 'v2.1.0-rc.1', 'pdf/v3.0.0', 'latest']) {
      commits[tag] = repository.commit({ 'pdf/SKILL.md': skillFile('pdf', tag) });
      if (tag.startsWith('v')) repository.annotatedTag(tag, commits[tag]);
      else repository.setRef(`refs/tags/${tag}`, commits[tag]);
    }
    for (const branch of ['v9.0.0', 'v1.10.0']) repository.setRef(`refs/heads/${branch}`, commits.latest);
    return { repository, commits };
  }

  test.each([
    ['^1.2', 'v1.10.0'],
    [' >=1.0.0, <1.10 ', 'v1.9.0'],
    ['*', '2.0.0'],
    ['>=2.1.0-0', 'v2.1.0-rc.1'],
  ])('%j picks the tag %s', async (semver, tag) => {
    const { repository, commits } = tagged();
    const { revision, files } = await pullFrom(repository, { url: 'acme/skills/pdf', semver, server });
    expect([revision, String(files['pdf/SKILL.md'])]).toEqual([`${tag}@sha1:${commits[tag]}`, skillFile('pdf', tag)]);
  });

  test('neither a branch nor a prefixed tag counts', async () => {
    const pulling = pullFrom(tagged().repository, { semver: '>=3', server });
    await expect(pulling).rejects.toMatchObject(problem('RefNotFound', 'check source.semver'));
  });
});
