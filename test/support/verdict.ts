import { type Policy, policySpecSchema } from '../../src/api/skill-source-policy.ts';
import { type Case, decide, originOf } from '../../src/policy/decide.ts';
import { type FailedSkill, folderOf, type SoundSkill } from '../../src/skill/inspect.ts';

export const digestOf = (seed: string): string => `sha256:${Buffer.from(seed).toString('hex').padEnd(64, '0')}`;

export function sound(name: string, version = 1, fields: Partial<SoundSkill> = {}): SoundSkill {
  const digest = digestOf(name + version);
  return { name, path: `skills/${name}`, index: 0, digest, files: 1, bytes: 1, findings: [], ...fields };
}

export function broken(name: string, reason = 'InvalidSkill', path = `skills/${name}`): FailedSkill {
  return { name, path, problem: { reason, message: 'it is broken' } } as FailedSkill;
}

export const inventory = (...skills: SoundSkill[]) =>
  skills.map((skill) => ({ name: folderOf(skill), digest: skill.digest, origin: originOf(skill) }));

export const policyWith = (spec: object = {}, name = 'default'): Policy => ({
  name,
  spec: policySpecSchema.parse({ allowedHosts: [], ...spec }),
});

export const verdictFor = (given: Partial<Case>) =>
  decide({ skills: [], policy: policyWith(), denial: () => undefined, gate: {}, ...given } as Case);
