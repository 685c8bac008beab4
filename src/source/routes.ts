/** One request that a sandbox may make, relative to its source's URL. It chooses only the body. */
export interface Route {
  method: 'GET' | 'POST';
  path: string;
  headers: Record<string, string>;
}

// Some hosts speak smart HTTP only to a client that calls itself git.
const GIT_HEADERS = { 'user-agent': 'git/2 (skillgate)', 'git-protocol': 'version=2' };

export const ADVERTISEMENT: Route = { method: 'GET', path: '/info/refs?service=git-upload-pack', headers: GIT_HEADERS };

export const UPLOAD_PACK: Route = {
  method: 'POST',
  path: '/git-upload-pack',
  headers: {
    ...GIT_HEADERS,
    'content-type': 'application/x-git-upload-pack-request',
    accept: 'application/x-git-upload-pack-result',
  },
};

/** Enough to fetch, and nothing that could push. */
export const GIT_ROUTES = [ADVERTISEMENT, UPLOAD_PACK];
