import { printable } from '../../api/printable.ts';
import type { SkillStatus } from '../../api/skill-install.ts';
import { KIB } from '../../api/units.ts';
import type { InspectedSkill } from '../../skill/inspect.ts';

// An install has two such lists and its inventory, and etcd takes 1.5 MiB in all.
const MAX_REPORT_BYTES = 128 * KIB;

export interface SkillReport {
  skills?: SkillStatus[];
  omittedSkills?: number;
}

function statusOf(skill: InspectedSkill): SkillStatus {
  const { name, path, digest, findings } = skill;
  const common = {
    name,
    path: printable(path) || undefined,
    digest,
    findings: findings?.length ? findings : undefined,
  };
  return 'problem' in skill
    ? { ...common, ready: false, reason: skill.problem.reason, message: printable(skill.problem.message) }
    : { ...common, ready: true, files: skill.files, bytes: skill.bytes };
}

/** Keeps the order. Where there is too much, failures stay first, then skills with findings. */
export function skillReport(inspected: InspectedSkill[]): SkillReport {
  const all = inspected.map(statusOf);
  const urgency = ({ ready, findings }: SkillStatus): number => (ready ? Number(findings !== undefined) : 2);
  const kept = new Set<SkillStatus>();
  let bytes = 0;
  for (const skill of all.toSorted((a, b) => urgency(b) - urgency(a))) {
    bytes += Buffer.byteLength(JSON.stringify(skill));
    if (bytes > MAX_REPORT_BYTES) break;
    kept.add(skill);
  }
  return { skills: all.filter((skill) => kept.has(skill)), omittedSkills: all.length - kept.size || undefined };
}
