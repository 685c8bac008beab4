import { describe } from 'vitest';
import { skills } from '../support/repository.ts';
import { kube, pathOf } from './support/kube.ts';
import { test } from './support/test.ts';

describe.concurrent('a policy', () => {
  test('refuses a host that it does not list', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'), { host: 'git.example.test' });
    const status = await tenant.install({ source: { url: repository.url } });
    expect(status.reason).toBe('SourceNotAllowed');
    expect(status.message).toContain(
      'host "git.example.test" is not in allowedHosts of SkillSourcePolicy "default" (github.com, modelscope.cn)',
    );
    expect(await repository.requests()).toEqual([]);
  });

  test('takes effect on existing installs, keeps their content, and resolves no ref again', async ({
    tenant,
    expect,
  }) => {
    const repository = tenant.repository(skills('pdf'));
    const { revision } = await tenant.install({ source: { url: repository.url } });
    const before = await tenant.configMap();
    repository.commit(skills('newer'));

    await tenant.policy({ allowedHosts: [] });
    expect(await tenant.waitFor('SourceNotAllowed')).toMatchObject({ policy: tenant.name, revision });
    await tenant.policy({ allowedHosts: [' GitHub.com. '] });
    expect(await tenant.waitFor('Published')).toMatchObject({ revision });
    expect(await tenant.configMap()).toEqual(before);
  });

  test('follows the labels of a namespace, and refuses on a tie', async ({ tenant, expect }) => {
    await tenant.install({ source: { url: tenant.repository(skills('pdf')).url } });
    const namespaceSelector = { matchExpressions: [{ key: 'tier', operator: 'In', values: [tenant.name] }] };
    await tenant.policy({ namespaceSelector, priority: 0 });
    await tenant.createNamespace({ tier: tenant.name });
    expect((await tenant.waitFor('PolicyConflict')).message).toContain(`"default", "${tenant.name}"`);

    await tenant.policy({ namespaceSelector, priority: 1 });
    expect((await tenant.waitFor('Published')).policy).toBe(tenant.name);
  });

  test('that is Strict refuses what Lenient reports', async ({ tenant, expect }) => {
    await tenant.policy({ validation: 'Strict' });
    const loose = '---\nname: My Tool\ndescription: Use when: x\n---\n';
    const { url } = tenant.repository({ ...skills('pdf'), 'skills/tool/SKILL.md': loose });
    const strict = await tenant.install({ source: { url } });
    expect(strict.skills).toMatchObject([{ ready: true }, { name: 'my-tool', reason: 'SpecViolation' }]);

    await tenant.policy({ validation: 'Lenient' });
    const lenient = await tenant.waitFor('Published');
    expect(lenient.skills[1].findings.map(({ code }) => code)).toEqual(['InvalidYaml', 'InvalidName', 'NameMismatch']);

    await tenant.policy({ validation: 'Strict' });
    await tenant.waitFor('SpecViolation');
    expect((await tenant.published())['my-tool/SKILL.md']).toBe(loose);
  });

  test.for([
    [{ skills: 1 }, /2 skills.*limits.skills of 1/],
    [{ totalSize: 80 }, /bytes.*limits.totalSize of 80/],
  ])('with the limits %j refuses the whole pull', async ([limits, message], { tenant, expect }) => {
    await tenant.policy({ limits });
    const status = await tenant.install({ source: { url: tenant.repository(skills('pdf', 'docx')).url } });
    expect(status).toMatchObject({ reason: 'LimitExceeded', message: expect.stringMatching(message) });
  });

  test.for([
    [{ allowedHosts: undefined }, /allowedHosts: Required/],
    [{ allowedHosts: ['https://github.com'] }, /exact host name/],
    [{ allowedHosts: ['*.github.com'] }, /exact host name/],
    [{ repositories: ['acme/*'] }, /HOST\/OWNER\/REPOSITORY/],
    [{ repositories: ['github.com/acme/skills-*'] }, /whole segment/],
    [{ privateNetworks: ['10.0.0.1'] }, /cidr/],
    [{ limits: { size: '100MB' } }, /limits.size/],
    [{ limits: { timeout: '0s' } }, /1s to 1h/],
    [{ namespaceSelector: { matchExpressions: [{ key: 'a', operator: 'NotIn' }] } }, /need values/],
  ])('with %j is rejected by the API server', async ([spec, message], { tenant, expect }) => {
    await expect(tenant.policy(spec)).rejects.toThrow(message);
  });
});

test('with no policy, an install waits for one', async ({ tenant, expect }) => {
  const policy = { apiVersion: 'skillgate.dev/v1alpha1', kind: 'SkillSourcePolicy', metadata: { name: 'default' } };
  const select = (matchLabels) => kube.patch(pathOf(policy), { spec: { namespaceSelector: { matchLabels } } });
  await select({ nobody: 'has-this' });
  try {
    await tenant.submit({ source: { url: tenant.repository(skills('pdf')).url } });
    expect((await tenant.waitFor('NoPolicy')).message).toContain(`selects namespace "${tenant.name}"`);
  } finally {
    await select(null);
  }
  await tenant.waitFor('Published');
});
