import { randomBytes } from 'node:crypto';
import { executable, link, skillFile } from './repository.ts';

const plain = {
  'SKILL.md': `\ufeff${skillFile('awkward').replaceAll('\n', '\r\n')}`,
  '__init__.py': '',
  '.env.example': 'KEY=\n',
  'README.md': 'Read me.\n',
  'assets/metadata.json': '{}',
  'assets/logo.png': Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), randomBytes(300)]),
  'latin1.txt': Buffer.from('café', 'latin1'),
  '[Content_Types].xml': '<Types/>',
  'with space/说明 书.md': '中文\n',
  'a/b': 'nested',
  a__b: 'flat',
  a_b: 'flatter',
  'line\nbreak\u001b[31m.txt': 'odd',
};
const script = '#!/bin/sh\necho ran\n';

const below = (folder, files) => Object.fromEntries(Object.entries(files).map(([path, x]) => [`${folder}/${path}`, x]));

/** A repository whose one skill has every kind of file that is easy to get wrong. */
export const awkwardRepository = {
  ...below('skills/awkward', {
    ...plain,
    'scripts/run.sh': executable(script),
    'scripts/setuid.sh': { mode: '104755', bytes: script },
    'CLAUDE.md': link('README.md'),
    data: link('../../src/data'),
  }),
  'src/data/table.csv': '1,2\n',
  'elsewhere/passwd': link('/etc/passwd'),
};

const expected = {
  ...plain,
  'scripts/run.sh': script,
  'scripts/setuid.sh': script,
  'CLAUDE.md': plain['README.md'],
  'data/table.csv': '1,2\n',
};

/** As `readTree` gives it. */
export const awkwardTree = Object.fromEntries(
  Object.entries(below('awkward', expected)).map(([path, bytes]) => [path, Buffer.from(bytes).toString('latin1')]),
);
