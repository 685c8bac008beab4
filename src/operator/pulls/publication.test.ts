import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test/support/local-pull.ts';
import { publicationWith } from '../../../test/support/publication.ts';
import { skillFile } from '../../../test/support/repository.ts';
import { sound } from '../../../test/support/verdict.ts';
import { Bundle } from '../../bundle/bundle.ts';
import { head } from '../../bundle/bytes.ts';
import { installDigest } from '../../bundle/digest.ts';
import { publicationOf } from './publication.ts';

test.each([10, 600_000])('a targetName changes only the name in a SKILL.md with a body of %i bytes', async (size) => {
  const files = (name: string) => ({ 'SKILL.md': skillFile(name, 'x'.repeat(size)), 'b/SKILL.md': skillFile('pdf') });
  const original = files('pdf');
  const expected = { ...original, 'SKILL.md': original['SKILL.md'].replace('pdf', 'pdf-v2') };
  const { read, skills } = await publicationWith({ other: files('other'), pdf: original, expected });
  const bundle = await Bundle.spool(read([0, 1]), 2, scratchFolder());
  const pdf = sound('pdf', 1, { index: 1, digest: skills[1].digest });
  const publication = await publicationOf({ revision: 'r', repositories: [], bundle }, [
    pdf,
    { ...pdf, targetName: 'pdf-v2' },
  ]);

  expect(publication.skills).toEqual([
    { name: 'pdf', digest: pdf.digest, origin: expect.any(String) },
    { ...publication.skills[0], name: 'pdf-v2', renamed: { from: 'pdf', digest: skills[2].digest } },
  ]);
  expect(publication.digest).toBe(installDigest(publication.skills));
  const written = [{}, {}];
  for await (const file of publication.read([0, 1])) {
    written[file.skill][file.path] = String(await head(file.bytes, Infinity));
    expect(file.size).toBe(written[file.skill][file.path].length);
  }
  expect(written).toEqual([original, expected]);
});
