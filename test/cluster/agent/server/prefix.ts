/** With a leading slash and no trailing one, so that the root is the empty string. */
export function normalPrefix(prefix: string): string {
  return `/${prefix}`.replace(/^\/+/, '/').replace(/\/+$/, '');
}

/** Whole segments only, so that a test of `/acme/repo-1` leaves `/acme/repo-10` alone. */
export function isBelow(url: string, prefix: string): boolean {
  return url.startsWith(prefix) && /^(\.git)?($|[/?])/.test(url.slice(prefix.length));
}
