import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { verified } from '../src/operator/targets/config-map-object.ts';
import { unpack } from '../src/worker/unpack.ts';
import { scratchFolder } from './support/local-pull.ts';
import { plant, prune, write } from './support/local-volume.ts';
import { treeOf } from './support/publication.ts';
import { readTree } from './support/read-tree.ts';

// Clusters hold data in these formats. Never regenerate a fixture: a new version gets a new folder.
const fixture = (name: string) => readFileSync(join(import.meta.dirname, 'formats/v1', name), 'utf8');
const pdf = { 'SKILL.md': '# pdf\n', 'scripts/run.sh': 'echo\n', 'scripts_run.sh': '', 'logo.png': '\x89\0' };

test.each([
  ['readable', { pdf }],
  ['compressed', { pdf, large: { 'SKILL.md': ' '.repeat(2 ** 20) } }],
])('a %s ConfigMap of version 1 verifies and unpacks', async (layout, skills) => {
  const content = JSON.parse(fixture(`config-map-${layout}.json`));
  expect(await verified(content)).toMatchObject({ skills: Object.keys(skills).map((name) => ({ name })) });
  const [from, to] = [scratchFolder(), scratchFolder()];
  plant(from, content.data);
  for (const key in content.binaryData) plant(from, { [key]: Buffer.from(content.binaryData[key], 'base64') });
  await unpack([from], to);
  expect([readTree(to), statSync(join(to, 'pdf/scripts/run.sh')).mode & 0o777]).toEqual([treeOf(skills), 0o755]);
});

test('a record of version 1 tells of whole, half-swapped and vacated folders', async () => {
  const [mount, onFetch] = [scratchFolder(), vi.fn()];
  for (const [path, text] of Object.entries(treeOf({ pdf }))) {
    plant(mount, { [path]: Buffer.from(text, 'latin1') });
    if (path.endsWith('.sh')) chmodSync(join(mount, path), 0o755);
  }
  plant(mount, { '.skillgate/record.json': fixture('record.json'), 'cut/old.txt': '', 'vacated/.env': '' });
  expect(await write(mount, { pdf }, { install: 'other' })).toMatchObject({ taken: [{ name: 'pdf' }] });
  expect(await write(mount, { pdf, vacated: pdf }, { onFetch })).toEqual({});
  expect(onFetch.mock.calls).toEqual([[['vacated']]]);
  await prune(mount, {});
  expect(readTree(mount)).toEqual({ 'vacated/.env': '' });
});
