import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toKeys } from '../src/bundle/config-map.ts';
import { unpack, unpackAgain } from '../src/worker/unpack.ts';
import { bundled } from './support/bundled.ts';
import { scratchFolder } from './support/local-pull.ts';
import { plant } from './support/local-volume.ts';
import { publicationWith, type Skills, treeOf } from './support/publication.ts';
import { readTree } from './support/read-tree.ts';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, readdirSync: vi.fn(real.readdirSync) };
});

const skill = (text: string) => ({ 'SKILL.md': text, 'scripts/run.sh': text });
const [pdf, xlsx] = [skill('pdf'), skill('xlsx')];
const keysFor = async (install: string, content: Skills) =>
  Object.fromEntries(await toKeys(install, await publicationWith(content)));

/** Updates a mounted ConfigMap as the kubelet does. */
function project(mount: string, keys: Record<string, Buffer | string>): string {
  const snapshot = fs.mkdtempSync(join(mount, '..2030_'));
  plant(snapshot, keys);
  fs.symlinkSync(basename(snapshot), join(mount, '..data_tmp'));
  fs.renameSync(join(mount, '..data_tmp'), join(mount, '..data'));
  const stale = fs.readdirSync(mount).filter((name) => name !== '..data' && name !== basename(snapshot));
  for (const name of stale) fs.rmSync(join(mount, name), { recursive: true });
  for (const key of Object.keys(keys)) fs.symlinkSync(join('..data', key), join(mount, key));
  return mount;
}

const mounted = async (install: string, content: Skills) => project(scratchFolder(), await keysFor(install, content));

test('several ConfigMaps of either layout, mounted or copied, become one tree', async () => {
  const large = { 'SKILL.md': 'x'.repeat(2 ** 21) };
  const [copied, to] = [scratchFolder(), scratchFolder()];
  plant(copied, await keysFor('b', { xlsx }));
  const from = [await mounted('a', { pdf }), copied, await mounted('c', { large })];
  expect(await unpack(from, to)).toEqual(['pdf', 'xlsx', 'large']);
  expect(readTree(to)).toEqual(treeOf({ pdf, xlsx, large }));
});

test('any user can enter the folders that it makes, whatever the umask', async () => {
  const [from, home] = [await mounted('a', { pdf }), scratchFolder()];
  const before = process.umask(0o077);
  onTestFinished(() => void process.umask(before));
  await unpack([from], join(home, 'a/b'));
  const modes = ['a', 'a/b', 'a/b/pdf/scripts/run.sh'].map((path) => fs.statSync(join(home, path)).mode & 0o777);
  expect(modes).toEqual([0o755, 0o755, 0o755]);
});

test('two skills of one name are refused before anything is written', async () => {
  const [from, to] = [[await mounted('a', { xlsx, pdf }), await mounted('b', { pdf })], scratchFolder()];
  await expect(unpack(from, to)).rejects.toThrow('"pdf" is in both SkillInstall "a" and "b"');
  expect(fs.readdirSync(to)).toEqual([]);
});

const inIndex = (old: string, text: string) => (keys) => ({
  ...keys,
  'index.json': String(keys['index.json']).replace(old, text),
});

test.each([
  ['an edited file', (keys) => ({ ...keys, 'pdf.SKILL.md': 'evil' }), 'does not match its digest'],
  ['a missing key', ({ 'pdf.SKILL.md': _, ...keys }) => keys, '"pdf.SKILL.md" is missing'],
  ['no index', ({ 'index.json': _, ...keys }) => keys, 'is not the whole ConfigMap'],
  ['no keys', () => ({}), 'has no index.json'],
  ['a changed mode', inIndex('"executable":false', '"executable":true'), 'does not match its digest'],
  ['a path that climbs', inIndex('scripts/run.sh', '../../run.sh'), 'does not stay below'],
  ['a name that climbs', inIndex('"name":"pdf"', '"name":"../pdf"'), 'not safe'],
  ['a newer format', inIndex('"version":1', '"version":2'), 'use a newer image'],
  ['a broken stream', (keys) => ({ ...inIndex('"files"', '"x"')(keys), 'skills.gz': 'junk' }), 'incorrect header'],
])('a ConfigMap with %s is refused', async (_, tamper, message) => {
  const [from, home] = [project(scratchFolder(), tamper(await keysFor('a', { pdf }))), scratchFolder()];
  await expect(unpack([from], join(home, 'to'))).rejects.toThrow(message);
  expect(readTree(home)).toEqual({});
});

test('a damaged ConfigMap keeps its skills, and holds up no removal from another', async () => {
  const [from, to] = [[await mounted('a', { pdf }), await mounted('b', { xlsx })], scratchFolder()];
  await unpackAgain(from, to);
  project(from[0], { 'index.json': '{' });
  project(from[1], await keysFor('b', {}));
  await expect(unpackAgain(from, to)).rejects.toThrow('is not the whole ConfigMap');
  expect(readTree(to)).toEqual(treeOf({ pdf }));
});

test('a snapshot that the kubelet is deleting is not taken for a deleted ConfigMap', async () => {
  const [from, to] = [await mounted('a', { pdf }), scratchFolder()];
  await unpackAgain([from], to);
  const next = await keysFor('a', { pdf, xlsx });
  vi.mocked(fs.readdirSync).mockImplementationOnce(() => {
    project(from, next);
    return [];
  });
  expect(await unpackAgain([from], to)).toEqual(['pdf', 'xlsx']);
});

test('--watch follows updates, moves and removals, outlives an error, and ends well on SIGTERM', async () => {
  const [a, b, to] = [await mounted('a', { pdf, xlsx }), project(scratchFolder(), {}), scratchFolder()];
  const program = bundled("import './src/worker/main.ts';", scratchFolder());
  const child = spawn(process.execPath, [program, 'unpack', a, b, '--to', to, '--watch']);
  onTestFinished(() => void child.kill('SIGKILL'));
  let errors = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  const patience = { timeout: 30_000, interval: 10 };
  const becomes = (content: Skills) => expect.poll(() => readTree(to), patience).toEqual(treeOf(content));

  await becomes({ pdf, xlsx });
  project(a, await keysFor('a', { pdf: skill('new'), xlsx }));
  await becomes({ pdf: skill('new'), xlsx });
  project(b, await keysFor('b', { pdf }));
  await expect.poll(() => errors, patience).toContain('"pdf" is in both');
  project(a, await keysFor('a', { xlsx }));
  await becomes({ pdf, xlsx });
  project(a, {});
  await becomes({ pdf });
  project(b, await keysFor('b', {}));
  await becomes({});
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
});
