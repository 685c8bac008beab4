import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** Bundles a program, whose imports are relative to the repository's root, for a test that needs a real process. */
export function bundled(contents: string, folder: string): string {
  const outfile = join(folder, 'program.mjs');
  buildSync({
    stdin: { contents, resolveDir: join(import.meta.dirname, '../..') },
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile,
  });
  return outfile;
}
