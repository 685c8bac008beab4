import validRange from 'semver/ranges/valid.js';
import { Failure } from '../api/failure.ts';
import { quote } from '../api/printable.ts';
import type { InstallSpec, SkillRequest } from '../api/skill-install.ts';
import { safeName } from '../skill/name.ts';
import { type Address, invalidUrl, parseAddress } from './address.ts';
import { applyFields, normalFolder, splitRefAndFolder } from './location.ts';
import { repositoryAt } from './repository.ts';
import type { Location, OtherSource, Source } from './source.ts';

const ARCHIVE = /\.(zip|tar\.gz|tgz)$/i;

interface GitSpelling {
  repository: string[];
  locations: Location[];
  /** From `owner/repository@skill`. */
  skill?: string;
}

/** Turns every spelling of a source into one normal form. The spelling alone decides the kind. */
export function parseSource({ source, skills }: Pick<InstallSpec, 'source' | 'skills'>): Source {
  const address = parseAddress(source.url);
  const git = readAsGit(address);
  if (!git) return { kind: otherKind(address), host: address.host };
  const locations = applyFields(git.locations, source);
  return {
    kind: 'git',
    ...repositoryAt(address.host, git.repository),
    locations,
    semver: versionRange(source.semver, locations),
    skills: selection(git.skill, skills),
  };
}

function versionRange(typed: string | undefined, [location]: Location[]): string | undefined {
  if (typed === undefined) return undefined;
  const refusal = (rule: string): Failure => new Failure('InvalidSource', `source.semver ${quote(typed)} ${rule}`);
  if (location?.ref !== undefined) throw refusal(`is set, but so is the ref ${quote(location.ref)}; keep one of them`);
  // Flux and Helm allow a comma between two bounds.
  const range = typed.replace(/\s*,\s*/g, ' ').trim();
  if (range === '' || validRange(range) === null)
    throw refusal('is not a range of versions, such as ^1.2 or >=1.0.0 <2');
  return range;
}

function readAsGit({ scheme, host, segments }: Address): GitSpelling | undefined {
  if (scheme === 'oci' || ARCHIVE.test(segments.at(-1) ?? '')) return undefined;
  if (host === 'github.com') return readGitHub(segments);
  // GitLab, wherever it is hosted, ends a project's path with "-".
  const dash = segments.indexOf('-');
  if (dash > 0 && isBrowseLink(segments.slice(dash + 1))) {
    return { repository: segments.slice(0, dash), locations: splitRefAndFolder(segments.slice(dash + 2)) };
  }
  const isRepository = segments.at(-1)?.endsWith('.git') || (host === 'gitlab.com' && segments.length > 1 && dash < 0);
  return isRepository ? { repository: segments, locations: [{ path: '' }] } : undefined;
}

function isBrowseLink([view, ref]: string[]): boolean {
  return (view === 'tree' || view === 'blob') && ref !== undefined;
}

function readGitHub([owner, nameAndSkill, ...rest]: string[]): GitSpelling {
  const [, name, skill] = /^([^@]+)(?:@(.+))?$/.exec(nameAndSkill ?? '') ?? [];
  if (owner === undefined || name === undefined) throw invalidUrl('names no repository; use OWNER/REPOSITORY');
  if (skill !== undefined && rest.length > 0) {
    throw invalidUrl('has a folder after "@", which names a skill; use source.ref and source.path');
  }
  const locations = isBrowseLink(rest)
    ? splitRefAndFolder(rest.slice(1))
    : [{ path: normalFolder(rest.join('/'), 'the folder in source.url') }];
  return { repository: [owner, name], locations, skill };
}

function otherKind({ scheme, host, segments }: Address): OtherSource['kind'] {
  const last = segments.at(-1) ?? '';
  if (scheme === 'oci') return 'oci';
  if (ARCHIVE.test(last)) return 'archive';
  if (/^skill\.md$/i.test(last)) return 'file';
  return host === 'modelscope.cn' && /^(skills|collections)$/.test(segments[0] ?? '') ? 'modelscope' : 'well-known';
}

function selection(inUrl: string | undefined, listed: SkillRequest[] | undefined): SkillRequest[] | undefined {
  const skills = (listed ?? (inUrl === undefined ? undefined : [{ name: inUrl }]))?.map(normalRequest);
  const other = inUrl === undefined ? undefined : skills?.find(({ name }) => name !== safeName(inUrl));
  if (inUrl !== undefined && other) {
    throw new Failure(
      'InvalidSource',
      `source.url names the skill ${quote(inUrl)} after "@" but skills lists ${quote(other.name)}; ` +
        'keep one of them, and put a branch or tag in source.ref',
    );
  }
  return skills && [...new Map(skills.map((skill) => [JSON.stringify(skill), skill])).values()];
}

export function normalRequest({ name, path }: SkillRequest): SkillRequest {
  return { name: safeName(name), path: path === undefined ? undefined : normalFolder(path, 'skills[].path') };
}
