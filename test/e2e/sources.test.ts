import { randomBytes } from 'node:crypto';
import { describe } from 'vitest';
import { skillFile, skills } from '../support/repository.ts';
import { HOSTS } from './support/tenant.ts';
import { test } from './support/test.ts';

const downloaded = (requests) => requests.reduce((sum, { responseBytes }) => sum + responseBytes, 0);
const withBallast = () => ({ ...skills('pdf', 'video'), 'skills/video/clip.mp4': randomBytes(300_000) });

describe.concurrent('a git source', () => {
  test("is fetched without the other skills' files or any history", async ({ tenant, expect }) => {
    const repository = tenant.repository({ ...skills('pdf'), 'skills/pdf/old.bin': randomBytes(300_000) });
    repository.commit({ ...withBallast(), 'skills/pdf/a.py': 'a', 'skills/pdf/b/c.py': 'c' });
    expect(await tenant.install({ source: { url: `${tenant.name}/skills@pdf` } })).toMatchObject({ skillCount: 1 });

    const requests = await repository.requests();
    expect(downloaded(requests)).toBeLessThan(5000);
    // Capabilities, refs, trees, the SKILL.md files, the chosen skill's files.
    expect(requests).toHaveLength(5);
  });

  test('may be a link to a folder on a branch with a slash', async ({ tenant, expect }) => {
    const commit = tenant
      .repository(skills('pdf'))
      .commit({ 'tools/x/SKILL.md': skillFile('x'), ...skills('y') }, 'refs/heads/feature/x');
    const status = await tenant.install({
      source: { url: `https://GitHub.com./${tenant.name}/skills/tree/feature/x/tools` },
    });
    expect(status).toMatchObject({ revision: `feature/x@sha1:${commit}`, skills: [{ name: 'x', path: 'tools/x' }] });
  });

  test('refuses a branch and a tag of one name until one is picked', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    repository.annotatedTag('main', repository.commit(skills('tagged'), 'refs/heads/other'));
    const status = await tenant.install({ source: { url: repository.url, ref: 'main' } });
    expect(status).toMatchObject({
      reason: 'AmbiguousRef',
      message: expect.stringMatching(/refs\/heads\/main.*refs\/tags\/main/),
    });

    const picked = await tenant.install({ source: { url: repository.url, ref: 'refs/tags/main' } });
    expect(picked.skills).toMatchObject([{ name: 'tagged', ready: true }]);
  });

  test.for([
    ['repository', ({ url }) => ({ url: url.replace('skills', 'other') }), 'RepositoryNotFound'],
    ['ref', ({ url }) => ({ url, ref: 'nope' }), 'RefNotFound'],
    ['commit', ({ url }) => ({ url, ref: 'f'.repeat(40) }), 'RefNotFound'],
    ['folder', ({ url }) => ({ url, path: '--upload-pack=x' }), 'PathNotFound'],
  ])('names a missing %s', async ([, source, reason], { tenant, expect }) => {
    const status = await tenant.install({ source: source(tenant.repository(skills('pdf'))) });
    expect(status).toMatchObject({ reason, conditions: [{ type: 'Ready' }, { type: 'Stalled', status: 'True' }] });
  });

  test('with a password is refused, and the password is shown nowhere', async ({ tenant, expect }) => {
    const status = await tenant.install({ source: { url: 'https://me:hunter2@github.com/acme/skills' } });
    expect(status.reason).toBe('InvalidSource');
    const shown = [status, await tenant.event('InvalidSource'), await tenant.kubectl('get', 'ski', '-o', 'wide')];
    expect(JSON.stringify(shown)).not.toContain('hunter2');
  });

  test('that wants a login says so', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    await repository.behave({ kind: 'answer', status: 401 });
    expect((await tenant.install({ source: { url: repository.url } })).reason).toBe('AuthenticationRequired');
  });

  test('that limits its rate is left alone for as long as it asks', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    await repository.behave({ kind: 'answer', status: 429, headers: { 'retry-after': '6' } });
    expect((await tenant.install({ source: { url: repository.url } })).reason).toBe('RateLimited');
    await repository.behave(undefined);

    await tenant.waitFor('Published');
    const [refused, next] = await repository.requests();
    expect(next.time - refused.time).toBeGreaterThanOrEqual(6000);
  });

  test.for([
    ['an error', { kind: 'answer', status: 503 }],
    ['a cut download', { kind: 'cut', method: 'POST', afterBytes: 300 }],
  ])('is tried again after %s', async ([, behaviour], { tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    await repository.behave(behaviour);
    const status = await tenant.install({ source: { url: repository.url } });
    expect(status).toMatchObject({ reason: 'SourceUnavailable', conditions: [{}, { type: 'Reconciling' }] });

    await repository.behave(undefined);
    await tenant.waitFor('Published');
  });

  test.for([
    ['untrusted.example.test', 'CertificateInvalid', /extraCaCertificates/],
    ['private.example.test', 'SourceNotAllowed', /resolves to 10\..*privateNetworks/],
    ['nowhere.example.test', 'SourceUnavailable', /nowhere.example.test/],
  ])('at %s gets no request', async ([host, reason, message], { tenant, expect }) => {
    await tenant.policy({ allowedHosts: [host] });
    const repository = tenant.repository(skills('pdf'), { host });
    const status = await tenant.install({ source: { url: repository.url } });
    expect(status).toMatchObject({ reason, message: expect.stringMatching(message) });
    expect(await repository.requests()).toEqual([]);
  });

  test('that was renamed is followed, and asked by its new name from then on', async ({ tenant, expect }) => {
    const [old, renamed] = [tenant.repository(), tenant.repository(skills('pdf'), { name: 'renamed' })];
    await old.behave({ kind: 'redirect', status: 301, to: renamed.url.replace('.git', '') });
    expect(await tenant.install({ source: { url: old.url } })).toMatchObject({ ready: true });
    expect(await old.requests()).toHaveLength(1);
  });

  test.for([
    ['host', { host: 'skills.sh' }, /host "skills.sh" is not in allowedHosts/],
    ['repository', { name: 'unlisted' }, /repository "github.com\/\w+\/unlisted" is not in repositories/],
    ['address', { host: 'private.example.test' }, /"private.example.test" resolves to 10\./],
  ])('cannot redirect to a forbidden %s', async ([, where, message], { tenant, expect }) => {
    const repositories = ['github.com/*/skills', 'skills.sh/*', 'private.example.test/*'];
    await tenant.policy({ allowedHosts: [...HOSTS, 'private.example.test'], repositories });
    const [source, forbidden] = [tenant.repository(), tenant.repository(skills('pdf'), where)];
    await source.behave({ kind: 'redirect', to: forbidden.url.replace('.git', '') });

    expect(await tenant.install({ source: { url: source.url } })).toMatchObject({
      reason: 'SourceNotAllowed',
      message: expect.stringMatching(message),
    });
    expect(await forbidden.requests()).toEqual([]);
  });

  test("gives no fork's commit where the policy lists repositories", async ({ tenant, expect }) => {
    await tenant.policy({ repositories: [`github.com/${tenant.name.toUpperCase()}/*`] });
    const repository = tenant.repository(skills('old'));
    repository.commit(skills('new'));
    const fork = repository.commit(skills('evil'), 'refs/pull/1/head');
    const at = (ref) => tenant.install({ source: { url: repository.url, ref } });

    expect((await at('refs/pull/1/head')).reason).toBe('SourceNotAllowed');
    expect((await at('pull/1/head')).reason).toBe('RefNotFound');
    expect(await at(fork)).toMatchObject({ reason: 'SourceNotAllowed', message: expect.stringContaining(fork) });
    expect(await at(repository.head)).toMatchObject({ revision: `sha1:${repository.head}`, skills: [{ name: 'old' }] });
  });

  test.for([
    ['partial clone', (repository) => repository.configure('uploadpack', 'allowFilter', 'false')],
    ['protocol version 2', (repository) => repository.behave({ kind: 'protocol-v0' })],
  ])('without %s works, within the download limit', async ([, cripple], { tenant, expect }) => {
    await tenant.policy({ limits: { download: '100Ki' } });
    const repository = tenant.repository(withBallast(), { host: 'git.example.test' });
    await cripple(repository);
    await tenant.submit({ source: { url: repository.url }, skills: [{ name: 'pdf' }] });
    expect((await tenant.waitFor('LimitExceeded')).message).toContain('limits.download (100 KiB)');

    await tenant.policy();
    expect((await tenant.waitFor('Published')).skillCount).toBe(1);
  });
});
