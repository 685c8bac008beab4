import { Failure } from '../api/failure.ts';
import { quote, shortList } from '../api/printable.ts';
import type { Policy } from '../api/skill-source-policy.ts';
import { normalHost, parseAddress } from '../source/address.ts';
import { matchesPattern, repositoryAt } from '../source/repository.ts';
import { GIT_ROUTES, type Route } from '../source/routes.ts';
import type { GitSource, OtherSource, Repository, Source } from '../source/source.ts';

declare const authorized: unique symbol;

/** What one job may reach. Only `authorize` makes one, and it never leaves the operator. */
export interface Grant {
  readonly [authorized]: true;
  source: GitSource;
  routes: Route[];
  policy: Policy;
  /** Hosts serve strangers' forks under the parent's URL, which would defeat a list of repositories. */
  ownCommitsOnly: boolean;
}

const OTHER_KINDS: Record<OtherSource['kind'], string> = {
  oci: 'an OCI artifact',
  archive: 'an archive',
  file: 'a link to one SKILL.md',
  modelscope: 'a ModelScope page',
  'well-known': 'a site with a well-known index',
};

export function authorize(source: Source, policy: Policy): Grant {
  checkHost(source.host, policy);
  if (source.kind !== 'git') {
    throw new Failure(
      'UnsupportedSource',
      `source.url is spelled like ${OTHER_KINDS[source.kind]}, and Skillgate pulls only from git; ` +
        'if it is a repository, add .git to the URL',
    );
  }
  checkRepository(source, policy);
  const ownCommitsOnly = policy.spec.repositories !== undefined;
  const foreign = source.locations.find(({ ref = '' }) => /^refs\/(?!heads\/|tags\/)/.test(ref));
  if (ownCommitsOnly && foreign) {
    throw new Failure(
      'SourceNotAllowed',
      `ref ${quote(foreign.ref ?? '')} may hold a fork's commits, and SkillSourcePolicy ${quote(policy.name)} ` +
        'lists repositories; use a branch or a tag',
    );
  }
  return { source, routes: GIT_ROUTES, policy, ownCommitsOnly } as Grant;
}

/** Judges a redirect of `route` as a new request, and gives the source's new URL. */
export function authorizeRedirect(grant: Grant, route: Route, target: URL): string {
  const base = `${target.protocol}//${target.host}${target.pathname}${target.search}`;
  // The query and the user part are left out: they may hold a signed token.
  const refusal = (why: string): Failure =>
    new Failure(
      'SourceNotAllowed',
      `${grant.source.name} redirects to ${quote(`${target.protocol}//${target.host}${target.pathname}`)}, but ${why}`,
    );
  if (target.protocol !== 'https:' || target.port !== '' || target.username !== '' || target.password !== '') {
    throw refusal('only https on port 443, with no user name, is followed');
  }
  try {
    checkHost(normalHost(target.hostname), grant.policy);
    if (!base.endsWith(route.path)) throw new Failure('SourceNotAllowed', 'that is not a git repository');
    const url = base.slice(0, -route.path.length);
    const { host, segments } = parseAddress(url);
    checkRepository(repositoryAt(host, segments), grant.policy);
    return url;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw refusal(error.reason === 'SourceNotAllowed' ? error.message : 'that is not a valid name for a repository');
  }
}

/** All that decides what a grant may reach. Whatever is cached for one grant serves another only if this is equal. */
export function accessRules({ policy: { name, spec } }: Grant): unknown[] {
  return [name, spec.allowedHosts, spec.repositories, spec.privateNetworks];
}

function checkHost(host: string, { name, spec }: Policy): void {
  const allowed = spec.allowedHosts.map(normalHost).filter(Boolean);
  if (!allowed.includes(host)) throw notListed(`host ${quote(host)}`, 'allowedHosts', name, allowed);
}

function checkRepository(repository: Repository, { name, spec }: Policy): void {
  if (spec.repositories && !spec.repositories.some((pattern) => matchesPattern(repository.name, pattern))) {
    throw notListed(`repository ${quote(repository.name)}`, 'repositories', name, spec.repositories);
  }
}

function notListed(thing: string, field: string, policy: string, entries: string[]): Failure {
  return new Failure(
    'SourceNotAllowed',
    `${thing} is not in ${field} of SkillSourcePolicy ${quote(policy)} (${shortList(entries) || 'empty'}); ` +
      'use a listed one or ask a cluster admin to add it',
  );
}
