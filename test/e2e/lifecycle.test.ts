import { describe } from 'vitest';
import { skillFile, skills } from '../support/repository.ts';
import { startUnpackingAgent } from './support/agent.ts';
import { kube, until } from './support/kube.ts';
import { test } from './support/test.ts';

const pdfSaying = (text) => ({ 'skills/pdf/SKILL.md': skillFile('pdf', text) });
const atRevision = (commit) => (status) => status.ready && status.revision.endsWith(commit);
// Only a sandbox asks for the capabilities; the operator's own check is one POST.
const pulls = async (repository) => (await repository.requests()).filter(({ method }) => method === 'GET').length;

async function afterMoreChecks(repository, count) {
  const before = (await repository.requests()).length;
  await until(`${count} more checks`, async () => (await repository.requests()).length >= before + count);
}

describe.concurrent('an install', () => {
  test('with an interval follows upstream, and a check with no change writes nothing and starts no Pod', async ({
    tenant,
    expect,
  }) => {
    const repository = tenant.repository(skills('pdf'));
    await tenant.install({ source: { url: repository.url }, interval: '1s' });
    const state = () =>
      Promise.all([tenant.get(), tenant.configMap(), pulls(repository), tenant.kubectl('get', 'events', '-o', 'name')]);
    await tenant.event('Published');
    const before = await state();
    await afterMoreChecks(repository, 3);
    expect(await state()).toEqual(before);

    await tenant.waitFor(atRevision(repository.commit(pdfSaying('new'))));
    expect(await tenant.published()).toEqual({ 'pdf/SKILL.md': skillFile('pdf', 'new') });

    const configMap = await tenant.configMap();
    await tenant.waitFor(atRevision(repository.commit({ ...pdfSaying('new'), 'README.md': 'no skill changed' })));
    expect(await tenant.configMap()).toEqual(configMap);
  });

  test('with an interval outlasts a source that is down, or a ref that is not there yet', async ({
    tenant,
    expect,
  }) => {
    const repository = tenant.repository(skills('pdf'));
    expect((await tenant.install({ source: { url: repository.url, ref: 'soon' }, interval: '2s' })).reason).toBe(
      'RefNotFound',
    );
    repository.commit(skills('pdf'), 'refs/heads/soon');
    const { digest } = await tenant.waitFor('Published');

    await repository.behave({ kind: 'answer', status: 503 });
    expect(await tenant.waitFor('SourceUnavailable')).toMatchObject({ digest });
    await repository.behave(undefined);
    await tenant.waitFor('Published');
  });

  test.for([
    ['folder', { path: 'missing' }, 'PathNotFound'],
    ['repository', {}, 'RepositoryNotFound'],
  ])('of a missing %s costs no Pod at each check', async ([what, source, reason], { tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    if (what === 'repository') await repository.behave({ kind: 'answer', status: 404 });
    await tenant.install({ source: { url: repository.url, ...source }, interval: '1s' });
    await afterMoreChecks(repository, 3);
    expect([(await tenant.waitFor(reason)).ready, await pulls(repository)]).toEqual([false, 1]);

    await repository.behave(undefined);
    repository.commit({ 'missing/SKILL.md': skillFile('found') });
    await tenant.waitFor('Published');
  });

  test('does not let a request that failed turn a later repair into an update', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    const { revision } = await tenant.install({ source: { url: repository.url, path: 'skills' } });
    repository.commit({ 'README.md': 'the folder is gone' });
    expect((await tenant.requestReconcile()).reason).toBe('PathNotFound');
    repository.commit(pdfSaying('new'));
    await kube.delete(tenant.path('configmaps', 'test'));
    expect(await tenant.waitFor('Published')).toMatchObject({ revision });
  });

  test('rewrites a name for a targetName that leaves the folder as it is', async ({ tenant, expect }) => {
    const source = { url: tenant.repository({ 'pdf/SKILL.md': skillFile('PDF', '') }).url };
    await tenant.install({ source });
    await tenant.edit({ skills: [{ name: 'pdf', targetName: 'pdf' }] });
    expect((await tenant.published())['pdf/SKILL.md']).toContain('name: pdf\n');
  });

  test('follows upstream on a server that speaks only version 0 of the protocol', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    await repository.behave({ kind: 'protocol-v0' });
    await tenant.install({ source: { url: repository.url } });
    const commit = repository.commit(pdfSaying('new'));
    expect((await tenant.requestReconcile()).revision).toBe(`main@sha1:${commit}`);
  });

  test('with no interval moves only on request', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    const { revision } = await tenant.install({ source: { url: repository.url } });
    const commit = repository.commit(pdfSaying('new'));
    expect(await tenant.edit({ target: { configMap: { name: 'moved' } } })).toMatchObject({ ready: true, revision });
    expect([await tenant.configMap(), await tenant.published('moved')]).toEqual([
      undefined,
      { 'pdf/SKILL.md': skillFile('pdf') },
    ]);

    expect((await tenant.requestReconcile()).revision).toBe(`main@sha1:${commit}`);
  });

  test('of a commit that the store holds needs no Pod, and never gets a stale one', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    const source = { url: repository.url };
    await tenant.install({ source }, 'first');
    expect(await tenant.install({ source }, 'second')).toMatchObject({ ready: true });
    expect(await pulls(repository)).toBe(1);

    const commit = repository.commit(pdfSaying('new'));
    expect((await tenant.install({ source }, 'third')).revision).toBe(`main@sha1:${commit}`);
  });

  test('with semver takes the highest tag in its range', async ({ tenant, expect }) => {
    const repository = tenant.repository();
    const release = (tag) => repository.annotatedTag(tag, repository.commit(pdfSaying(tag)));
    for (const tag of ['v1.2.0', 'v1.10.0', 'v1.9.0', 'v1.11.0-rc.1', 'v2.0.0', 'nightly']) release(tag);
    const status = await tenant.install({ source: { url: repository.url, semver: '^1.2' }, interval: '1s' });
    expect(status.revision).toMatch(/^v1\.10\.0@sha1:/);

    release('1.11.0');
    await tenant.waitFor(({ revision }) => revision.startsWith('1.11.0@'));
    expect((await tenant.published())['pdf/SKILL.md']).toBe(skillFile('pdf', '1.11.0'));
  });

  test('that is suspended does nothing until it is resumed', async ({ tenant, expect }) => {
    const [repository, clock] = [tenant.repository(skills('pdf')), tenant.repository(skills('x'), { name: 'clock' })];
    const spec = { source: { url: repository.url }, interval: '1s' };
    expect((await tenant.install({ ...spec, suspend: true })).reason).toBe('Suspended');
    expect(await repository.requests()).toEqual([]);
    const { revision } = await tenant.edit({ suspend: false });
    expect(await tenant.edit({ suspend: true })).toMatchObject({ ready: true });

    const commit = repository.commit(pdfSaying('new'));
    const requests = await repository.requests();
    await tenant.install({ source: { url: clock.url }, interval: '1s' }, 'clock');
    await afterMoreChecks(clock, 2);
    expect([(await tenant.get()).status.revision, (await repository.requests()).length]).toEqual([
      revision,
      requests.length,
    ]);
    expect((await tenant.edit({ source: { ref: 'main' } })).reason).toBe('Suspended');

    await tenant.edit({ suspend: false });
    await tenant.waitFor(atRevision(commit));
  });

  test.for([
    [{ interval: '1ms' }, /at least 1s/],
    [{ source: { url: 'a/b', ref: 'main', semver: '1' } }, /ref or semver/],
    [{ target: { configMap: {}, persistentVolumeClaim: { claimName: 'a' } } }, /not both/],
    [{ skills: [{ name: 'a', targetName: '../b' }] }, /targetName/],
    [{ target: { persistentVolumeClaim: { claimName: 'a', path: 'x/../..' } } }, /stay on the volume/],
    [{ digest: 'abc' }, /digest/],
  ])('with %j is rejected by the API server', async ([spec, message], { tenant, expect }) => {
    await expect(tenant.submit({ source: { url: 'a/b' }, ...spec })).rejects.toThrow(message);
  });

  test('under Retain leaves its ConfigMap, for a new install of that name to take over', async ({ tenant, expect }) => {
    const source = { url: tenant.repository(skills('pdf')).url };
    await tenant.install({ source });
    await tenant.edit({ deletionPolicy: 'Retain', suspend: true });
    await tenant.uninstall();
    const { metadata } = await tenant.configMap();
    expect(metadata.ownerReferences).toBeUndefined();

    expect(await tenant.install({ source })).toMatchObject({ ready: true });
    expect((await tenant.configMap()).metadata).toMatchObject({
      uid: metadata.uid,
      ownerReferences: [{ name: 'test' }],
    });
  });
});

describe.concurrent('a ConfigMap', () => {
  test.for([
    ['deleted', (path) => kube.delete(path)],
    ['edited', (path) => kube.patch(path, { data: { 'pdf.SKILL.md': 'tampered' } })],
    ['added to', (path) => kube.patch(path, { data: { extra: 'x' } })],
    ['stripped', (path) => kube.patch(path, { metadata: { labels: null, annotations: null }, data: null })],
    ['frozen', (path) => kube.patch(path, { immutable: true, data: { 'index.json': '{}' } })],
  ])('that is %s is repaired to the recorded revision', async ([, damage], { tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    const { revision } = await tenant.install({ source: { url: repository.url } });
    const { data } = await tenant.configMap();
    repository.commit(pdfSaying('new'));

    await damage(tenant.path('configmaps', 'test'));
    await expect.poll(async () => (await tenant.configMap())?.data).toEqual(data);
    expect(await tenant.waitFor('Published')).toMatchObject({ revision });
  });

  test('is repaired while an update fails', async ({ tenant, expect }) => {
    const { url } = tenant.repository(skills('pdf', 'docx'));
    await tenant.install({ source: { url }, skills: [{ name: 'pdf', targetName: 'paper' }] });
    const { data } = await tenant.configMap();
    expect((await tenant.edit({ source: { ref: 'typo' }, skills: null })).reason).toBe('RefNotFound');

    await kube.delete(tenant.path('configmaps', 'test'));
    await expect.poll(async () => (await tenant.configMap())?.data).toEqual(data);
    expect(await tenant.published()).toEqual({
      'paper/SKILL.md': skillFile('pdf').replace('name: pdf', 'name: paper'),
    });
  });
});

describe.concurrent('unpack', () => {
  test('as a sidecar follows updates and removals in several ConfigMaps', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf', 'docx'));
    await tenant.install({ source: { url: repository.url } });
    await tenant.install({ source: { url: tenant.repository(skills('xlsx'), { name: 'more' }).url } }, 'more');
    const agent = await startUnpackingAgent(tenant, ['test', 'more'], { watch: true });
    const view = () => agent('cd /skills; echo * $(tail -n 1 pdf/SKILL.md)');
    await expect.poll(view).toBe('docx pdf xlsx # pdf');

    repository.commit(pdfSaying('new'));
    await tenant.requestReconcile();
    // A change to the Pod has the kubelet refresh its volumes now, and not within the next minute.
    const refreshed = async () => {
      await kube.patch(tenant.path('pods', 'agent'), { metadata: { annotations: { nudge: String(Date.now()) } } });
      return view();
    };
    await expect.poll(refreshed, { interval: 500 }).toBe('pdf xlsx new');
  });

  test('refuses two skills of one name, and the agent does not start', async ({ tenant, expect }) => {
    const source = { url: tenant.repository(skills('pdf')).url };
    await Promise.all(['a', 'b'].map((name) => tenant.install({ source }, name)));
    startUnpackingAgent(tenant, ['a', 'b']).catch(() => {});
    await expect
      .poll(() => tenant.kubectl('logs', 'agent', '--container=unpack'), { interval: 500 })
      .toMatch(/skill "pdf" is in both SkillInstall "a" and "b"/);
    expect((await kube.get(tenant.path('pods', 'agent'))).status.phase).toBe('Pending');
  });
});
