import { describe } from 'vitest';
import { skillFile, skills } from '../support/repository.ts';
import { claimInUse, onClaim, onVolume, volumeTree } from './support/claim.ts';
import { kube, restartOperator } from './support/kube.ts';
import { test } from './support/test.ts';

const pdfSaying = (text) => ({ 'skills/pdf/SKILL.md': skillFile('pdf', text) });
const pdfText = async (tenant) => (await tenant.published())['pdf/SKILL.md'].split('---\n')[2];
const digestsOf = ({ skills }) => skills.map(({ digest }) => digest);

describe.concurrent('approval', () => {
  test('by the tenant holds each pull as a draft, and leaves a published install ready', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf', 'docx', 'same'));
    const first = await tenant.install({ source: { url: repository.url }, approval: 'Manual' });
    expect(first).toMatchObject({
      ready: false,
      reason: 'ApprovalPending',
      message: expect.stringContaining(first.candidate.digest),
    });
    expect(await tenant.configMap()).toBeUndefined();
    const approved = await tenant.edit({ digest: first.candidate.digest });
    expect([approved.ready, approved.digest, approved.candidate]).toEqual([true, first.candidate.digest, undefined]);

    repository.commit({ ...pdfSaying('new'), ...skills('xlsx', 'same') });
    const draft = await tenant.requestReconcile();
    expect(draft).toMatchObject({ ready: true, digest: approved.digest });
    expect(draft.candidate.changes).toEqual({ added: ['xlsx'], changed: ['pdf'], removed: ['docx'] });

    await kube.delete(tenant.path('configmaps', 'test'));
    await expect.poll(() => pdfText(tenant)).toBe('# pdf\n');
    await tenant.edit({ digest: draft.candidate.digest });
    expect(await pdfText(tenant)).toBe('new');
  });

  test('by digest publishes exactly that content, or nothing', async ({ tenant, expect }) => {
    const source = { url: tenant.repository(skills('pdf')).url };
    const wrong = await tenant.install({ source, digest: `sha256:${'0'.repeat(64)}` });
    expect(wrong).toMatchObject({ ready: false, reason: 'DigestMismatch' });
    expect(await tenant.configMap()).toBeUndefined();
    expect(await tenant.edit({ digest: wrong.candidate.digest })).toMatchObject({ ready: true });
    expect(await tenant.edit({ digest: `sha256:${'1'.repeat(64)}` })).toMatchObject({ ready: false, skillCount: 1 });
  });

  test('by the admin cannot be given by the tenant', async ({ tenant, expect }) => {
    await tenant.policy({ requireApproval: true });
    const { candidate, reason } = await tenant.install({
      source: { url: tenant.repository(skills('docx', 'pdf')).url },
    });
    expect([reason, candidate.changes.added]).toEqual(['ApprovalRequired', ['docx', 'pdf']]);
    expect((await tenant.edit({ digest: candidate.digest, approval: 'Manual' })).reason).toBe('ApprovalRequired');
    expect(await tenant.configMap()).toBeUndefined();

    await tenant.edit({ digest: null, approval: 'Automatic' });
    await tenant.policy({ requireApproval: true, approved: digestsOf(candidate).slice(1) });
    expect(await tenant.waitFor(({ skillCount }) => skillCount === 1)).toMatchObject({ reason: 'ApprovalRequired' });
    expect(Object.keys(await tenant.published())).toEqual(['pdf/SKILL.md']);

    await tenant.policy({ requireApproval: true, approved: digestsOf(candidate) });
    await tenant.waitFor('Published');
    await tenant.policy({ requireApproval: true });
    expect(await tenant.waitFor('ApprovalRequired')).toMatchObject({ skillCount: 2 });
  });

  test('by the admin of an added skill still works after upstream has changed it', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('docx'));
    const approved = digestsOf(await tenant.install({ source: { url: repository.url } }));
    await tenant.policy({ requireApproval: true, approved });
    await tenant.waitFor(({ policy }) => policy === tenant.name);
    repository.commit({ ...skills('docx'), ...pdfSaying('reviewed') });
    const { candidate } = await tenant.requestReconcile();
    repository.commit({ ...skills('docx'), ...pdfSaying('later') });
    await tenant.requestReconcile();

    await tenant.policy({ requireApproval: true, approved: digestsOf(candidate) });
    await tenant.waitFor(({ skillCount }) => skillCount === 2);
    expect(await pdfText(tenant)).toBe('reviewed');
  });

  test('by the tenant goes ahead where one name is taken on the claim', async ({ tenant, expect }) => {
    await claimInUse(tenant);
    await onVolume(tenant, 'mkdir pdf');
    const source = { url: tenant.repository(skills('pdf', 'docx')).url };
    const { candidate } = await tenant.install({ source, target: onClaim(), approval: 'Manual' });
    expect(await tenant.edit({ digest: candidate.digest })).toMatchObject({ reason: 'Conflict', skillCount: 1 });
  });
});

describe.concurrent('deny', () => {
  test("by a renamed repository's new name counts once a pull has seen that name", async ({ tenant, expect }) => {
    const [old, renamed] = [tenant.repository(skills('pdf')), tenant.repository(pdfSaying('new'), { name: 'renamed' })];
    await tenant.policy({ deny: [{ repository: `github.com/${tenant.name}/renamed` }] });
    await tenant.install({ source: { url: old.url } });
    await old.behave({ kind: 'redirect', to: renamed.url.replace('.git', '') });
    expect(await tenant.requestReconcile()).toMatchObject({ reason: 'Denied', skillCount: 0 });
    expect(await tenant.published()).toEqual({});
  });

  test('keeps after a skill in an earlier target that could not be cleared', async ({ tenant, expect }) => {
    await claimInUse(tenant);
    const repository = tenant.repository(skills('pdf', 'docx'));
    await tenant.install({ source: { url: repository.url }, target: onClaim() });
    await onVolume(tenant, 'chmod 555 pdf docx');
    expect((await tenant.edit({ target: null, skills: [{ name: 'docx' }] })).message).toContain(
      'previous target cannot be cleared',
    );

    await tenant.policy({ deny: [{ skill: 'pdf' }] });
    await tenant.waitFor(({ message }) => message.includes('a denied skill is still in claim'));
    await onVolume(tenant, 'chmod 755 pdf');
    await expect.poll(() => onVolume(tenant, 'ls')).toBe('docx');
    await onVolume(tenant, 'chmod 755 docx');
    await tenant.edit({ interval: '1h' });
    expect((await tenant.waitFor('Published')).pending).toBeUndefined();
  });

  test('reaches what an unfinished write may have left on a claim', async ({ tenant, expect }) => {
    await claimInUse(tenant);
    const source = { url: tenant.repository(skills('pdf', 'docx')).url };
    const { inventory, places } = await tenant.install({ source, target: onClaim() });
    await tenant.edit({ suspend: true });
    // The status as it stands when a first write's Pod has done its work and its answer is lost.
    const pending = { repositories: inventory.repositories, skills: inventory.skills };
    const status = { inventory: null, revision: null, digest: null, skillCount: null, skills: null, places, pending };
    await kube.patch(`${tenant.path('skillinstalls', 'test')}/status`, { status });

    await tenant.policy({ deny: [{ skill: 'pdf' }] });
    await expect.poll(() => onVolume(tenant, 'ls')).toBe('docx');
  });

  test('says so where a claim is closed to it, and lets the install move away', async ({ tenant, expect }) => {
    await claimInUse(tenant);
    await tenant.install({ source: { url: tenant.repository(skills('pdf', 'docx')).url }, target: onClaim() });
    await tenant.kubectl('label', 'pvc', 'skills', 'skillgate.dev/access-');
    await tenant.policy({ deny: [{ skill: 'pdf' }] });
    expect((await tenant.waitFor('Denied')).message).toContain('a denied skill is still in claim "skills"');

    await tenant.edit({ target: null });
    await expect.poll(async () => Object.keys(await tenant.published())).toEqual(['docx/SKILL.md']);
  });

  test('counts from any priority, past a pin, a targetName and a redirect, and can be lifted', async ({
    tenant,
    expect,
  }) => {
    const [old, real] = [tenant.repository(undefined, { name: 'old' }), tenant.repository(skills('pdf', 'docx'))];
    await old.behave({ kind: 'redirect', to: real.url.replace('.git', '') });
    const { digest } = await tenant.install({
      source: { url: old.url },
      skills: [{ name: 'pdf', targetName: 'other' }, { name: 'docx' }],
    });
    await tenant.edit({ digest });

    const low = (deny) => tenant.policy({ priority: -5, deny }, `${tenant.name}-low`);
    await low([{ repository: `github.com/${tenant.name}/Skills`, skill: 'pdf' }, { repository: 'github.com/else/*' }]);
    expect(await tenant.waitFor('Denied')).toMatchObject({ policy: 'default', skillCount: 1 });
    expect(Object.keys(await tenant.published())).toEqual(['docx/SKILL.md']);

    await low([]);
    expect(await tenant.waitFor('Published')).toMatchObject({ digest, skillCount: 2 });
  });

  test('keeps a skill from being published at all, and holds an update to a denied version', async ({
    tenant,
    expect,
  }) => {
    const repository = tenant.repository(skills('pdf', 'docx'));
    repository.commit(pdfSaying('bad'), 'refs/heads/bad');
    const draft = await tenant.install({ source: { url: repository.url, ref: 'bad' }, approval: 'Manual' }, 'look');
    await tenant.policy({ deny: [{ skill: 'docx' }, { digest: draft.candidate.skills[0].digest }] });

    expect((await tenant.install({ source: { url: repository.url } })).skills).toMatchObject([
      { reason: 'Denied' },
      { ready: true },
    ]);
    expect((await tenant.edit({ source: { ref: 'bad' } })).message).toContain('held: skill "pdf": it matches deny');
    expect(await tenant.published()).toEqual({ 'pdf/SKILL.md': skillFile('pdf') });
  });
});

// One restart serves them all, so they are one test.
test('after a restart, with the store empty, approvals, repairs and deny rules still work', {
  timeout: 240_000,
}, async ({ tenant, expect }) => {
  const named = (name, files = skills('pdf')) => tenant.repository(files, { name });
  const [manual, admin, lost] = [named('manual'), named('admin', pdfSaying('admin')), named('lost')];
  const offline = named('offline', skills('evil', 'good'));
  const others = { source: { url: offline.url } };
  await claimInUse(tenant);
  const [{ skills: pulled }, drafted] = await Promise.all([
    tenant.install(others, 'map'),
    tenant.install({ source: { url: manual.url }, approval: 'Manual' }),
    tenant.install({ source: { url: lost.url } }, 'lost'),
    tenant.install({ ...others, target: onClaim() }, 'claim'),
    tenant.install({ ...others, skills: [{ name: 'evil' }] }, 'only'),
  ]);
  await tenant.edit({ suspend: true }, 'claim');
  const approved = [...digestsOf({ skills: pulled }), ...digestsOf(drafted.candidate)];
  await tenant.policy({ requireApproval: true, approved });
  const awaiting = await tenant.install({ source: { url: admin.url } }, 'admin');

  manual.commit(pdfSaying('moved on'));
  admin.commit(pdfSaying('moved on'));
  await Promise.all([tenant.requestReconcile(), tenant.requestReconcile('admin')]);
  named('lost', pdfSaying('history rewritten'));
  await offline.behave({ kind: 'answer', status: 503 });
  await restartOperator();

  await tenant.edit({ digest: drafted.candidate.digest });
  expect(await pdfText(tenant)).toBe('# pdf\n');

  await kube.patch(tenant.path('configmaps', 'lost'), { data: { 'pdf.SKILL.md': 'edited' } });
  await tenant.waitFor('ContentUnavailable', 'lost');
  expect((await tenant.configMap('lost')).data['pdf.SKILL.md']).toBe('edited');

  await tenant.policy({
    requireApproval: true,
    approved: [...approved, ...digestsOf(awaiting.candidate)],
    deny: [{ digest: pulled[0].digest }],
  });
  expect(await tenant.waitFor(({ skillCount }) => skillCount === 1, 'admin')).toMatchObject({
    revision: `main@sha1:${admin.head}`,
  });
  await Promise.all(['map', 'claim', 'only'].map((name) => tenant.waitFor('Denied', name)));
  const good = { 'good/SKILL.md': skillFile('good') };
  expect([await tenant.published('map'), await volumeTree(tenant), await tenant.published('only')]).toEqual([
    good,
    good,
    {},
  ]);
});
