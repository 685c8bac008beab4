import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { generatedFiles } from '../scripts/generated/files.ts';
import { REASONS } from '../src/api/failure.ts';
import { tool } from './cluster/index.ts';

// The first use of helm installs it.
const timeout = 300_000;
const template = async (...args) =>
  execa(await tool('helm'), ['template', 'charts/skillgate', '--kube-version=1.34.0', ...args]);

test('generated files are current; if not, run `npm run generate`', { timeout }, async () => {
  for (const [path, text] of await generatedFiles()) expect(readFileSync(path, 'utf8'), path).toBe(text);
});

test('the kustomization gives the sandboxes the image that it gives the operator', { timeout }, async () => {
  const { stdout } = await execa(await tool('kubectl'), ['kustomize', 'deploy']);
  const deployment = parseAllDocuments(stdout)
    .map((document) => document.toJS())
    .find(({ kind }) => kind === 'Deployment');
  const [{ image, env }] = deployment.spec.template.spec.containers;
  expect(env.filter(({ value }) => value === image)).toEqual([{ name: 'SKILLGATE_IMAGE', value: image }]);
});

test.for([
  ['sandbox.maxjobs=1', /maxjobs/],
  ['sandbox.startTimeout=soon', /startTimeout/],
  ['extraCaCertificates=ca.pem', /extraCaCertificates/],
  ['defaultPolicy.spec.allowedHosts=null', /allowedHosts/],
  ['sandbox.namespace=default', /must differ/],
])('the chart refuses %s', { timeout }, async ([value, message]) => {
  await expect(template('--namespace=default', '--set', value)).rejects.toMatchObject({
    stderr: expect.stringMatching(message),
  });
});

test('every reason has its row in the manual', () => {
  const page = readFileSync('docs/reasons.md', 'utf8');
  expect(REASONS.filter((reason) => !page.includes(`| \`${reason}\``))).toEqual([]);
});
