// Git's pkt-line framing: four hex digits of length, which counts itself, then the data.

export const FLUSH = '0000';
const DELIMITER = '0001';

export function packet(line: string): string {
  return `${(Buffer.byteLength(line) + 5).toString(16).padStart(4, '0')}${line}\n`;
}

/** A request in version 2 of git's protocol. */
export function command(name: 'ls-refs' | 'fetch', args: readonly string[]): Buffer {
  return Buffer.from(packet(`command=${name}`) + DELIMITER + args.map(packet).join('') + FLUSH);
}

export function listRefsCommand(prefixes: readonly string[]): Buffer {
  return command('ls-refs', ['symrefs', ...prefixes.map((prefix) => `ref-prefix ${prefix}`)]);
}

/** The full names that a ref may stand for. Unlike git, it never guesses beyond branches and tags. */
export function fullRefNames(ref: string | undefined): string[] {
  if (ref === undefined || ref === 'HEAD') return ['HEAD'];
  return ref.startsWith('refs/') ? [ref] : [`refs/heads/${ref}`, `refs/tags/${ref}`];
}

/** What to list in order to resolve a source's ref. The first location has the shortest ref, a prefix of the others. */
export function refPrefixes({ locations, semver }: { locations: { ref?: string }[]; semver?: string }): string[] {
  return semver === undefined ? fullRefNames(locations[0]?.ref) : ['refs/tags/'];
}
