import { installDigest, SkillDigests } from '../../src/bundle/digest.ts';
import type { Publication } from '../../src/bundle/publication.ts';
import type { StreamFile } from '../../src/bundle/stream.ts';

/** Each skill's files by path, in Latin-1. A file whose name ends in `.sh` is executable. */
export type Skills = Record<string, Record<string, string>>;

export async function publicationWith(content: Skills): Promise<Publication> {
  const folders = Object.values(content);
  const read = (positions: readonly number[]): StreamFile[] =>
    positions.flatMap((position, skill) =>
      Object.entries(folders[position] ?? {}).map(([path, text]) => {
        const bytes = [Buffer.from(text, 'latin1')];
        return { skill, path, executable: path.endsWith('.sh'), size: text.length, bytes };
      }),
    );
  const digests = await new SkillDigests().consume(read([...folders.keys()]));
  const skills = Object.keys(content).map((name, position) => ({ name, digest: digests.of(position), origin: name }));
  const sizes = folders.map((files) => Object.values(files).join('').length);
  const repositories = ['github.com/acme/skills'];
  return { revision: 'main', digest: installDigest(skills), repositories, skills, sizes, read };
}

/** As `readTree` gives it. */
export function treeOf(content: Skills): Record<string, string> {
  return Object.fromEntries(
    Object.entries(content).flatMap(([name, files]) =>
      Object.entries(files).map(([path, text]) => [`${name}/${path}`, text]),
    ),
  );
}
