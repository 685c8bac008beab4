import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Failure } from '../api/failure.ts';
import { policySpecSchema } from '../api/skill-source-policy.ts';
import { parseSource } from '../source/parse.ts';
import { ADVERTISEMENT, UPLOAD_PACK } from '../source/routes.ts';
import { authorize, authorizeRedirect, type Grant } from './authorize.ts';

const ACME = { repositories: ['github.com/acme/*'] };

function grant(url: string, fields: object = {}, ref?: string): Grant {
  const spec = policySpecSchema.parse({ allowedHosts: ['github.com', 'modelscope.cn'], ...fields });
  return authorize(parseSource({ source: { url, ref } }), { name: 'default', spec });
}

function outcome<T>(action: () => T): T | Failure {
  try {
    return action();
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

const notAllowed = (text: string) => ({ reason: 'SourceNotAllowed', message: expect.stringContaining(text) });

test.each([
  ['www.github.com/acme/skills', 'www.github.com'],
  ['sub.modelscope.cn/a/b.git', 'sub.modelscope.cn'],
  ['github.com.example.test/acme/skills', 'github.com.example.test'],
  ['example.test/github.com/acme/skills', 'example.test'],
  ['https://g\u0456thub.com/acme/skills', 'xn--gthub-n2e.com'],
  ['oci://registry.example.test/a', 'registry.example.test'],
])('%s is refused, naming the host and the policy', (url, host) => {
  expect(outcome(() => grant(url))).toMatchObject(
    notAllowed(`host "${host}" is not in allowedHosts of SkillSourcePolicy "default" (github.com, modelscope.cn)`),
  );
});

test.each<[string, object, string | undefined, string]>([
  ['acme/skills', { allowedHosts: ['modelscope.cn'] }, undefined, 'host "github.com"'],
  ['acme/skills', { allowedHosts: [] }, undefined, '(empty)'],
  ['acme/skills', { repositories: [] }, undefined, '(empty)'],
  ['acme-evil/x', ACME, undefined, 'repository "github.com/acme-evil/x"'],
  ['evil/x/acme/y', ACME, undefined, 'repository "github.com/evil/x"'],
  ['acme/x', ACME, 'refs/pull/1/head', "fork's commits"],
  ['acme/x/tree/refs/pull/1/head', ACME, undefined, "fork's commits"],
])('%s under %j at %s is refused', (url, fields, ref, text) => {
  expect(outcome(() => grant(url, fields, ref))).toMatchObject(notAllowed(text));
});

test.each<[string, object, string | undefined, boolean]>([
  ['acme/x', { allowedHosts: [' GitHub.com. '] }, undefined, false],
  ['acme/x', {}, 'refs/pull/1/head', false],
  ['ACME/x', ACME, undefined, true],
  ['acme/x', ACME, 'refs/tags/v1', true],
])('%s under %j at %s may fetch and nothing else', (url, fields, ref, ownCommitsOnly) => {
  expect(grant(url, fields, ref)).toMatchObject({
    source: { url: 'https://github.com/acme/x.git' },
    routes: [{ path: '/info/refs?service=git-upload-pack' }, { path: '/git-upload-pack' }],
    ownCommitsOnly,
  });
});

test.each(['https://modelscope.cn/skills/@ann/notes/', 'https://modelscope.cn/ann/notes'])(
  '%s passes the host check, and is told to add .git',
  (url) => {
    const message = expect.stringContaining('add .git');
    expect(outcome(() => grant(url))).toMatchObject({ reason: 'UnsupportedSource', message });
  },
);

describe('redirects', () => {
  const follow = (url: string, route = ADVERTISEMENT) =>
    outcome(() => authorizeRedirect(grant('acme/old', ACME), route, new URL(url)));

  test.each([ADVERTISEMENT, UPLOAD_PACK])('$path follows a rename that is allowed', (route) => {
    expect(follow(`https://github.com/acme/new.git${route.path}`, route)).toBe('https://github.com/acme/new.git');
  });

  test.each([
    ['https://example.test/acme/x.git', 'host "example.test"'],
    ['https://10.0.0.1/acme/x.git', 'host "10.0.0.1"'],
    ['https://github.com/evil/x.git', 'repository "github.com/evil/x"'],
    ['https://github.com/acme/%2e%2e/evil/x.git', 'repository "github.com/evil/x"'],
    ['https://github.com/acme/..%2fevil/x.git', 'not a valid name'],
    ['https://github.com/acme/x.git?token=hunter2&', 'not a valid name'],
    ['http://github.com/acme/x.git', 'only https'],
    ['https://github.com:8443/acme/x.git', 'only https'],
    ['https://user:hunter2@github.com/acme/x.git', 'only https'],
  ])('%s is refused, with no secret shown', (base, text) => {
    const refusal = follow(base + ADVERTISEMENT.path);
    expect(refusal).toMatchObject(notAllowed(text));
    expect(String(refusal)).not.toContain('hunter2');
  });

  test.each(['/login', '/acme/x.git/info/refs?service=git-receive-pack'])('%s is not the same route', (path) => {
    expect(follow(`https://github.com${path}`)).toMatchObject(notAllowed('not a git repository'));
  });
});

test('whatever is authorized, directly or by a redirect, is https on the allowed host and owner', () => {
  const start = fc.constantFrom('acme/', 'https://github.com/acme/', 'https://github.com', 'https://github.com/acme');
  const piece = fc.constantFrom(...'/ / x x evil acme .. . %2e %2f %5c %25 ; @ : \\ ? # .git .test \t ．'.split(' '));
  let allowed = 0;
  fc.assert(
    fc.property(start, fc.array(piece, { maxLength: 6 }), (prefix, pieces) => {
      const text = prefix + pieces.join('');
      const target = text + UPLOAD_PACK.path;
      const direct = outcome(() => grant(text, ACME).source.url);
      const moved =
        URL.canParse(target) && outcome(() => authorizeRedirect(grant('acme/a', ACME), UPLOAD_PACK, new URL(target)));
      for (const url of [direct, moved].filter((result) => typeof result === 'string')) {
        allowed += 1;
        const requested = decodeURIComponent(new URL(url + UPLOAD_PACK.path).href);
        expect(requested).toMatch(/^https:\/\/github\.com\.?\/+acme\/[^?#;%\\]+\/git-upload-pack$/);
        expect(requested.split('/')).not.toContain('..');
      }
    }),
    { numRuns: 10 * (fc.readConfigureGlobal().numRuns ?? 1) },
  );
  expect(allowed).toBeGreaterThan(20);
});
