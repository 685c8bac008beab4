import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { paths, serverAddress, tool } from '../cluster/index.ts';
import { argoHealth, HEALTH_SCRIPT } from '../support/argocd-health.ts';
import { serveExampleSource } from '../support/example-source.ts';
import { skills } from '../support/repository.ts';
import { startAgent } from './support/agent.ts';
import { kube, kubectl, until } from './support/kube.ts';
import { readyOf } from './support/tenant.ts';
import { test as base } from './support/test.ts';

const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };
const WAIT = '--timeout=100s';

const example = (path) => join(paths.repository, 'examples', path);
const objectsIn = (path) => parseAllDocuments(readFileSync(example(path), 'utf8')).map((one) => one.toJS());
const healthOf = async (install) => (await argoHealth(install)).status;

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  scratch: async ({}, use) => {
    const path = realpathSync(mkdtempSync(join(tmpdir(), 'examples-')));
    const write = (name, object) => {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), JSON.stringify(object));
    };
    await use({ path, write });
    rmSync(path, { recursive: true });
  },
});

/** Applies an agent's example, and gives a way to run shell commands in the agent. */
async function deployAgent(tenant, name) {
  await tenant.createNamespace(RESTRICTED);
  await tenant.kubectl('apply', '--filename', example(`agents/${name}.yaml`));
  await tenant.kubectl('rollout', 'status', `deploy/${name}`, WAIT);
  return (script) => tenant.kubectl('exec', `deploy/${name}`, '--container=agent', '--', 'sh', '-ec', script);
}

const kindOfFile = (folder) => `stat --format=%F ${folder}/pdf/SKILL.md`;

beforeAll(async () => {
  serveExampleSource();
  await tool('lua');
});

describe.concurrent('the example', () => {
  test('for Codex has its skills from the start, and loses them with the install', async ({ tenant, expect }) => {
    const sh = await deployAgent(tenant, 'codex');
    expect(await sh(kindOfFile('/etc/codex/skills'))).toBe('regular file');

    const watched = () => tenant.kubectl('logs', 'deploy/codex', '--container=watch');
    await expect.poll(watched, { interval: 500 }).toContain('pdf');
    await tenant.kubectl('delete', 'skillinstall', 'codex-skills');
    await until('the ConfigMap to go', async () => !(await tenant.configMap('codex-skills')));
    // A change to the Pod has the kubelet refresh its volumes at once.
    const afterRefresh = async () => {
      await tenant.kubectl('annotate', '--overwrite', 'pods', '--selector=app=codex', `refresh=${Date.now()}`);
      return sh('ls /etc/codex/skills');
    };
    await expect.poll(afterRefresh, { interval: 1000 }).toBe('');
  });

  test('for Claude Code has its skills from the start, and can write beside them', async ({ tenant, expect }) => {
    const sh = await deployAgent(tenant, 'claude-code');
    expect(await sh(kindOfFile('~/.claude/skills'))).toBe('regular file');
    await sh('test -x ~/.claude/skills/pdf/scripts/count-pages.sh; touch ~/.claude/settings.json');
    await expect(sh('touch ~/.claude/skills/pdf/SKILL.md')).rejects.toThrow('Read-only file system');
  });

  test('for OpenClaw shares a claim with the agent', async ({ tenant, expect }) => {
    const sh = await deployAgent(tenant, 'openclaw');
    await tenant.waitFor('Published', 'openclaw-skills');
    expect(await sh(kindOfFile('~/.openclaw/skills'))).toBe('regular file');
    expect(await sh('touch ~/.openclaw/openclaw.json; ls ~/.openclaw/skills')).toBe('docx\npdf');
  });

  test('of a Kustomize base fills its claim', async ({ tenant, expect }) => {
    await tenant.createNamespace(RESTRICTED);
    await tenant.kubectl('apply', '--kustomize', example('kustomize'));
    await tenant.kubectl('wait', '--for=condition=Ready', 'skillinstall/team-skills', WAIT);
    expect(await healthOf(await tenant.get('team-skills'))).toBe('Healthy');
    const sh = await startAgent(tenant, [{ name: 'skills', persistentVolumeClaim: { claimName: 'team-skills' } }]);
    expect(await sh(`ls /skills; ${kindOfFile('/skills')}`)).toBe('docx\npdf\nregular file');

    // The finalizer holds it, so the reply is the object.
    const deleting = await kube.delete(tenant.path('skillinstalls', 'team-skills'));
    expect(await argoHealth(deleting)).toEqual({ status: 'Progressing', message: 'Being deleted' });
  });

  test('of a Kustomize base can be renamed by an overlay', async ({ scratch, expect }) => {
    const resources = [relative(scratch.path, example('kustomize'))];
    scratch.write('kustomization.yaml', { resources, namePrefix: 'blue-' });
    const [claim, install] = parseAllDocuments(await kubectl(['kustomize', scratch.path])).map((one) => one.toJS());
    expect(claim.metadata.name).toBe('blue-team-skills');
    expect(install.spec.target.persistentVolumeClaim.claimName).toBe('blue-team-skills');
  });

  test('for Flux, and that for Argo CD, name the base', ({ expect }) => {
    const flux = objectsIn('flux/skills.yaml').find(({ kind }) => kind === 'Kustomization');
    const [application] = objectsIn('argocd/application.yaml');
    for (const path of [flux.spec.path, application.spec.source.path]) {
      expect(join(paths.repository, path)).toBe(example('kustomize'));
    }
  });

  test("of a health check joins Argo CD's other settings", async ({ scratch, expect }) => {
    const metadata = { name: 'argocd-cm' };
    scratch.write('settings.yaml', { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { other: 'kept' } });
    const components = [relative(scratch.path, example('argocd/health'))];
    scratch.write('kustomization.yaml', { namespace: 'argocd', resources: ['settings.yaml'], components });
    expect(parse(await kubectl(['kustomize', scratch.path]))).toMatchObject({
      metadata,
      data: {
        other: 'kept',
        'resource.customizations.health.skillgate.dev_SkillInstall': readFileSync(HEALTH_SCRIPT, 'utf8'),
      },
    });
  });

  test('of a strict policy publishes only what the admin approves', async ({ tenant, expect }) => {
    const [{ spec }] = objectsIn('strict-policy.yaml');
    const { matchLabels } = spec.namespaceSelector;
    await tenant.createNamespace({ ...RESTRICTED, ...matchLabels });
    // Narrowed to this namespace, and let through to the test cluster's stand-in for GitHub.
    const policy = {
      ...spec,
      namespaceSelector: { matchLabels: { ...matchLabels, 'kubernetes.io/metadata.name': tenant.name } },
      privateNetworks: [`${serverAddress()}/32`],
    };
    await tenant.policy(policy);
    const other = await tenant.install({ source: { url: tenant.repository(skills('pdf')).url } }, 'other');
    expect(other.reason).toBe('SourceNotAllowed');
    expect(await healthOf(await tenant.get('other'))).toBe('Degraded');

    const source = { url: 'anthropics/skills' };
    const denied = await tenant.install({ source, skills: [{ name: 'skill-creator' }] }, 'denied');
    expect(denied.reason).toBe('Denied');

    const { reason, candidate } = await tenant.install({ source, skills: [{ name: 'pdf' }] });
    expect(reason).toBe('ApprovalRequired');
    expect(await tenant.configMap()).toBeUndefined();
    await tenant.policy({ ...policy, approved: candidate.skills.map(({ digest }) => digest) });
    await tenant.waitFor('Published');
    expect(await tenant.published()).toHaveProperty(['pdf/SKILL.md']);
  });
});

describe.concurrent('an install is not ready too early', () => {
  test('for kstatus, as Helm runs it', async ({ tenant, scratch, expect }) => {
    const repository = tenant.repository(skills('pdf', 'docx'));
    scratch.write('Chart.yaml', { apiVersion: 'v2', name: 'skills', version: '1.0.0' });
    const helm = await tool('helm');

    for (const name of ['pdf', 'docx']) {
      const spec = { source: { url: repository.url }, skills: [{ name }] };
      const install = { apiVersion: 'skillgate.dev/v1alpha1', kind: 'SkillInstall', metadata: { name: 'test' }, spec };
      scratch.write('templates/install.yaml', install);
      await repository.behave({ kind: 'hold' });
      const args = ['upgrade', '--install', 'skills', scratch.path, '--wait=watcher', WAIT, '--debug'];
      const run = execa(helm, [...args, '--namespace', tenant.name], {
        env: { KUBECONFIG: paths.kubeconfig },
        reject: false,
      });
      let log = '';
      run.stderr.on('data', (chunk) => {
        log += chunk;
      });

      await expect.poll(() => log).toMatch(/waiting for resource.*SkillInstall.*InProgress/);
      await until('the pull to start', async () => readyOf(await tenant.get())?.status === 'Unknown');
      expect(run.exitCode).toBeNull();
      await repository.behave(undefined);
      expect((await run).exitCode, log).toBe(0);
      expect(Object.keys(await tenant.published())).toEqual([`${name}/SKILL.md`]);
    }
  });

  test('for kubectl wait or Argo CD, when it is new or its spec changes', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf', 'docx'));
    const wait = (timeout) => tenant.kubectl('wait', '--for=condition=Ready', 'skillinstall/test', timeout);
    // A time-out of zero looks once.
    const expectNotReady = () => expect(wait('--timeout=0')).rejects.toThrow(/condition not met|timed out/);

    for (const name of ['pdf', 'docx']) {
      await repository.behave({ kind: 'hold' });
      // The reply is the object before the operator has seen this spec.
      const unseen = await tenant.submit({ source: { url: repository.url }, skills: [{ name }] });
      expect(unseen.status.observedGeneration).toBeLessThan(unseen.metadata.generation);
      expect(readyOf(unseen)?.observedGeneration).not.toBe(unseen.metadata.generation);
      await expectNotReady();
      expect(await healthOf(unseen)).toBe('Progressing');

      await until('the pull to start', async () => readyOf(await tenant.get())?.status === 'Unknown');
      await expectNotReady();
      expect(await healthOf(await tenant.get())).toBe('Progressing');

      await repository.behave(undefined);
      await wait(WAIT);
      expect(Object.keys(await tenant.published())).toEqual([`${name}/SKILL.md`]);
      expect(await healthOf(await tenant.get())).toBe('Healthy');
    }
  });

  test('for Argo CD, while it is a first draft or suspended', async ({ tenant, expect }) => {
    const repository = tenant.repository(skills('pdf'));
    const spec = { source: { url: repository.url }, approval: 'Manual' };
    const healthWith = async (more) => {
      await tenant.submit({ ...spec, ...more });
      await tenant.waitFor(({ reason }) => ['ApprovalPending', 'Published'].includes(reason));
      return healthOf(await tenant.get());
    };
    expect(await healthWith({})).toBe('Suspended');
    const { digest } = (await tenant.get()).status.candidate;
    expect(await healthWith({ digest })).toBe('Healthy');
    expect(await healthWith({ digest, suspend: true })).toBe('Suspended');

    repository.commit(skills('pdf', 'docx'));
    await tenant.submit({ ...spec, digest, interval: '1s' });
    await tenant.waitFor(({ candidate }) => candidate);
    expect(await healthOf(await tenant.get())).toBe('Healthy');
  });
});
