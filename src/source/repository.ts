import { quote } from '../api/printable.ts';
import { invalidUrl, normalHost } from './address.ts';
import type { Repository } from './source.ts';

// Elsewhere two spellings may be two repositories, so they stay apart.
const CASE_BLIND_HOSTS = ['github.com', 'gitlab.com'];

function nameOf(host: string, segments: string[]): string {
  const name = [host, ...segments].join('/');
  return (CASE_BLIND_HOSTS.includes(host) ? name.toLowerCase() : name).replace(/\.git$/, '');
}

export function repositoryAt(host: string, segments: string[]): Repository {
  const name = nameOf(host, segments);
  const path = name.split('/').slice(1);
  // Servers give ";" and "%" meanings of their own, which a policy could not foresee.
  // Only the character is shown: what stands before an "@" may be the end of a password.
  const odd = path.flatMap((segment) => /[^\p{L}\p{N}._~+ -]|^[. ]*$/u.exec(segment) ?? [])[0];
  if (odd !== undefined) {
    throw invalidUrl(`has ${quote(odd)} in the repository's name, which takes letters, digits and . _ ~ + -`);
  }
  return { host, name, url: `https://${host}/${path.map(encodeURIComponent).join('/')}.git` };
}

/** `*` stands for one segment or, at the end, for one or more. */
export function matchesPattern(name: string, pattern: string): boolean {
  const [host = '', ...path] = pattern
    .trim()
    .replace(/^https:\/\//, '')
    .split('/')
    .filter(Boolean);
  const wanted = nameOf(normalHost(host), path).split('/');
  const actual = name.split('/');
  const lengthFits = wanted.at(-1) === '*' ? actual.length >= wanted.length : actual.length === wanted.length;
  return lengthFits && wanted.every((segment, index) => segment === '*' || segment === actual[index]);
}
