import { mkdtempSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { checkFiles } from './boundary.ts';
import { Bundle } from './bundle.ts';
import { CutStream, head } from './bytes.ts';
import type { Files } from './stream.ts';
import { FIXED_LIMITS } from './tally.ts';

const LARGE = 'abcdefg'.repeat(100_000);
let folder: string;
let bundle: Bundle;

const file = (skill: number, path: string, text: string) => ({
  skill,
  path,
  executable: false,
  size: text.length,
  bytes: [Buffer.from(text)],
});

async function texts(files: Files): Promise<unknown[]> {
  const found = [];
  for await (const { skill, path, bytes } of files) found.push([skill, path, String(await head(bytes, Infinity))]);
  return found;
}

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'bundle-'));
  const files = [file(0, 'a', 'one'), file(0, 'skip', 'two'), file(2, 'b/c', LARGE)];
  bundle = await Bundle.spool(checkFiles(files, 3, FIXED_LIMITS), 3, folder);
});
afterEach(() => rmSync(folder, { recursive: true }));

test('reads the wanted files of the given skills, numbered anew', async () => {
  expect(bundle.skills.map(({ bytes }) => bytes)).toEqual([6, 0, LARGE.length]);
  expect(await texts(bundle.read([2, 0], ({ path }) => path !== 'skip'))).toEqual([
    [0, 'b/c', LARGE],
    [1, 'a', 'one'],
  ]);
});

test('is one file on disk until it is discarded', async () => {
  expect(readdirSync(folder)).toEqual([basename(bundle.path)]);
  await bundle.discard();
  expect(readdirSync(folder)).toEqual([]);
});

test('a shortened file is an error, not shorter content', async () => {
  truncateSync(bundle.path, 100);
  await expect(texts(bundle.read([2]))).rejects.toThrow(CutStream);
});
