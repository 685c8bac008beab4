import { join } from 'node:path';
import { paths } from '../cluster/paths.ts';
import { executable, Repository, skillFile } from './repository.ts';

const standIn = (name: string): string =>
  skillFile(name, `# ${name}\n\nThe test cluster serves this in place of the skill on GitHub.\n`);

/** Has the test cluster serve `anthropics/skills`, with a stand-in for each skill that `examples/` names. */
export function serveExampleSource(): void {
  new Repository(join(paths.hosts, 'github.com/anthropics/skills.git')).commit({
    'skills/pdf/SKILL.md': standIn('pdf'),
    'skills/pdf/references/pages.md': 'Run scripts/count-pages.sh on a file to estimate its pages.\n',
    'skills/pdf/scripts/count-pages.sh': executable('#!/bin/sh\ngrep -ac "/Type */Page\\b" "$1"\n'),
    'skills/docx/SKILL.md': standIn('docx'),
    'skills/skill-creator/SKILL.md': standIn('skill-creator'),
  });
}
