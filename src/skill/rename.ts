import { isNode, parseDocument, stringify } from 'yaml';
import { SkillFault } from '../api/failure.ts';
import { quote } from '../api/printable.ts';
import { locateFrontmatter, readFrontmatter } from './frontmatter.ts';

/** Replaces the value of `name` in the start of a SKILL.md, and no other byte. */
export function withName(head: Buffer, name: string): Buffer {
  // Latin-1 keeps offsets in bytes, whatever the file's encoding.
  const text = head.toString('latin1');
  const { start, end } = locateFrontmatter(text);
  const yaml = text.slice(start, end).replace(/\r(?!\n)/g, '\n');
  const { fields } = readFrontmatter(head);

  for (const [from, to] of valueRanges(yaml)) {
    const old = yaml.slice(from, to).replace(/[ \t\r\n]+$/, '');
    const mark = /^["']/.exec(old)?.[0];
    // YAML 1.1 is the stricter about which names need quotes, and some agents read it.
    const value = mark ? mark + name + mark : stringify(name, { version: '1.1' }).trim();
    const renamed = Buffer.concat([
      head.subarray(0, start + from),
      Buffer.from(value),
      head.subarray(start + from + old.length),
    ]);
    if (readsAs(renamed, { ...fields, name })) return renamed;
  }
  throw new SkillFault(
    'InvalidSkill',
    `SKILL.md spells its name in a way that cannot be changed to ${quote(name)}; drop targetName`,
  );
}

/** Where the parser finds the value, then the rest of the line, for a value that is not valid YAML. */
function* valueRanges(yaml: string): Generator<[number, number]> {
  const node = parseDocument(yaml, { uniqueKeys: false }).get('name', true);
  if (isNode(node) && node.range) yield [node.range[0], node.range[1]];
  const line = /^(name:[ \t]*).*/m.exec(yaml);
  if (line) yield [line.index + (line[1]?.length ?? 0), line.index + line[0].length];
}

function readsAs(head: Buffer, fields: Record<string, unknown>): boolean {
  try {
    const read = readFrontmatter(head).fields;
    return read.name === fields.name && Object.keys(read).join() === Object.keys(fields).join();
  } catch {
    return false;
  }
}
