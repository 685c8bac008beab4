import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Every file below `folder` but Skillgate's own record, as Latin-1 so that equal strings are equal bytes. */
export function readTree(folder: string, below = ''): Record<string, string> {
  const files = readdirSync(join(folder, below)).flatMap((name) => {
    const path = join(below, name);
    if (name === '.skillgate') return [];
    const stats = lstatSync(join(folder, path));
    if (stats.isDirectory()) return Object.entries(readTree(folder, path));
    return [[path, stats.isFile() ? readFileSync(join(folder, path), 'latin1') : '(not a regular file)']];
  });
  return Object.fromEntries(files);
}
