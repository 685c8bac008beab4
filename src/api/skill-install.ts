import * as z from 'zod';
import { conditionSchema, metadataSchema, objectName } from './metadata.ts';

const sourceSchema = z.object({
  url: z
    .string()
    .min(1)
    .max(2048)
    .describe('A git repository: owner/repository on GitHub, a GitHub or GitLab link, or an https URL ending in .git.'),
  ref: z.string().max(255).optional().describe("A branch, tag or full commit. Default: the repository's own default."),
  path: z.string().max(1024).optional().describe('Look only below this folder.'),
});
export type SourceSpec = z.infer<typeof sourceSchema>;

const skillRequestSchema = z.object({
  name: z.string().min(1).max(128).describe('The name in the frontmatter of its SKILL.md.'),
  path: z.string().max(256).optional().describe("The skill's folder, to pick among skills of one name."),
});
export type SkillRequest = z.infer<typeof skillRequestSchema>;

const targetSchema = z.object({
  configMap: z
    .object({ name: objectName.optional().describe("Default: the install's name.") })
    .optional()
    .describe('A ConfigMap in this namespace, which the install creates and owns.'),
});

export const installSpecSchema = z.object({
  source: sourceSchema.describe('Where the skills come from.'),
  skills: z
    .array(skillRequestSchema)
    .min(1)
    .max(500)
    .optional()
    .describe('The skills to install. Default: all that the source offers.'),
  target: targetSchema.optional().describe('Where the skills go. Default: a ConfigMap named after the install.'),
});
export type InstallSpec = z.infer<typeof installSpecSchema>;

const findingSchema = z.object({ code: z.string(), message: z.string() });
export type Finding = z.infer<typeof findingSchema>;

const skillStatusSchema = z.object({
  name: z.string(),
  ready: z.boolean(),
  path: z.string().optional().describe("The skill's folder in the source."),
  digest: z.string().optional().describe("Covers the skill's paths, executable bits and bytes."),
  files: z.int().optional(),
  bytes: z.int().optional(),
  reason: z.string().optional(),
  message: z.string().optional(),
  findings: z.array(findingSchema).optional().describe('Facts for a reviewer.'),
});
export type SkillStatus = z.infer<typeof skillStatusSchema>;

const skillReport = {
  skills: z.array(skillStatusSchema).optional().describe('A result for each skill, in the order asked.'),
  omittedSkills: z.int().optional().describe('Results left out of skills for size. Failures are the last to go.'),
};

const candidateSchema = z.object({
  revision: z.string(),
  digest: z.string().describe('Covers the skills that passed.'),
  reason: z.string().describe('Why it is held.'),
  ...skillReport,
});
export type Candidate = z.infer<typeof candidateSchema>;

export const publishedSkillSchema = z.object({
  name: z.string(),
  digest: z.string(),
  origin: z.string().describe('A hash of its folder in the source, by which it is known even if its name breaks.'),
});
export type PublishedSkill = z.infer<typeof publishedSkillSchema>;

const inventorySchema = z.object({
  configMap: z.object({ name: z.string(), resourceVersion: z.string() }),
  skills: z.array(publishedSkillSchema),
});
export type Inventory = z.infer<typeof inventorySchema>;

export const installStatusSchema = z.object({
  conditions: z
    .array(conditionSchema)
    .optional()
    .meta({
      description: 'Ready, and Reconciling or Stalled while they apply.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['type'],
    }),
  // Without the default, kstatus calls an install healthy before the operator has seen it.
  observedGeneration: z.int().default(-1).describe('The generation that the conditions describe.'),
  policy: z.string().optional().describe('The SkillSourcePolicy that governs this install.'),
  revision: z.string().optional().describe('The revision that is published.'),
  digest: z.string().optional().describe('Covers the names and digests of the published skills.'),
  skillCount: z.int().optional().describe('The number of published skills.'),
  ...skillReport,
  candidate: candidateSchema.optional().describe('An update that was pulled and checked, but is held.'),
  inventory: inventorySchema.optional().describe("The operator's complete record of what it wrote, and where."),
  lastPull: z
    .object({ request: z.string().describe('A hash of the source and the selection.'), revision: z.string() })
    .optional()
    .describe('What the ref last resolved to.'),
  settledInputs: z.string().optional().describe('A hash of the spec and policy that led to this status.'),
});
export type InstallStatus = z.infer<typeof installStatusSchema>;

/** The spec is parsed apart, so that an install with a bad one can still be told so. */
export const installObjectSchema = z.object({
  metadata: metadataSchema,
  spec: z.unknown(),
  status: installStatusSchema.catch({ observedGeneration: -1 }),
});
export type InstallObject = z.infer<typeof installObjectSchema>;

export interface SkillInstall extends InstallObject {
  spec: InstallSpec;
}
