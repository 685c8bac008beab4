import { posix } from 'node:path';
import { type Problem, skillProblem } from '../api/failure.ts';
import type { Finding } from '../api/install-status.ts';
import { quote } from '../api/printable.ts';
import { invalidStream } from '../bundle/boundary.ts';
import type { Bundle } from '../bundle/bundle.ts';
import { head } from '../bundle/bytes.ts';
import type { FileInfo } from '../bundle/stream.ts';
import type { SkillResult } from '../job/pull.ts';
import { duplicateFinding, specificationFindings } from './findings.ts';
import { HEAD_BYTES, readFrontmatter } from './frontmatter.ts';
import { SKILL_FILE, safeName } from './name.ts';

const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n.*oid sha256:[0-9a-f]{64}/s;
// The specification of Git LFS keeps a pointer under 1024 bytes, and its three lines take over 120.
const mayBePointer = ({ size }: FileInfo): boolean => size > 120 && size < 1024;

interface Named {
  name: string;
  targetName?: string;
  path: string;
}

export const folderOf = ({ name, targetName }: Omit<Named, 'path'>): string => targetName ?? name;

export interface SoundSkill extends Named {
  /** Its position in the bundle. */
  index: number;
  digest: string;
  files: number;
  bytes: number;
  findings: Finding[];
}

export interface FailedSkill extends Named {
  problem: Problem;
  digest?: string;
  findings?: Finding[];
}

export type InspectedSkill = SoundSkill | FailedSkill;

/** Works out what each skill is from the bytes that arrived, whatever the sandbox said of it. */
export async function inspect(
  results: readonly SkillResult[],
  bundle: Bundle,
  signal?: AbortSignal,
): Promise<InspectedSkill[]> {
  const readings = results.map((): { findings?: Finding[]; problem?: Problem } => ({}));
  const wanted = (file: FileInfo): boolean => file.path === SKILL_FILE || mayBePointer(file);
  for await (const { skill, path, bytes } of bundle.read([...results.keys()], wanted)) {
    signal?.throwIfAborted();
    const [result, reading] = [results[skill], readings[skill]];
    if (!result || !reading) continue;
    const start = await head(bytes, HEAD_BYTES);
    try {
      if (LFS_POINTER.test(start.toString('latin1', 0, 1024))) reading.problem ??= lfsPointer(path);
      else if (path === SKILL_FILE) reading.findings = findingsOf(result, start);
    } catch (error) {
      reading.problem ??= skillProblem(error);
    }
  }

  return results.map(({ name, path, problem: reported }, index) => {
    const problem = reported ?? readings[index]?.problem;
    if (problem) return { name, path, problem };
    const [findings, content] = [readings[index]?.findings, bundle.skills[index]];
    if (!findings || !content) throw invalidStream(`skill ${quote(name)} has no ${SKILL_FILE}`);
    return { name, path, index, digest: content.digest, files: content.files.length, bytes: content.bytes, findings };
  });
}

function findingsOf({ name, path, duplicates }: SkillResult, skillFile: Buffer): Finding[] {
  const frontmatter = readFrontmatter(skillFile);
  if (safeName(frontmatter.name) !== name) {
    throw invalidStream(`skill ${quote(name)} calls itself ${quote(frontmatter.name)}`);
  }
  const findings = specificationFindings(frontmatter, posix.basename(path));
  return duplicates.length > 0 ? [...findings, duplicateFinding(duplicates)] : findings;
}

function lfsPointer(path: string): Problem {
  return {
    reason: 'IncompleteSkill',
    message: `${quote(path)} is a Git LFS pointer, not the file itself; commit the file without LFS`,
  };
}
