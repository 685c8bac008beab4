import type { Logger } from 'pino';
import type { InstallStatus, SkillInstall } from '../../api/install-status.ts';
import type { AnyPolicy } from '../../policy/governing.ts';
import type { Waiter } from '../jobs/job.ts';
import type { Pulls } from '../pulls/pulls.ts';
import type { ClaimAccess } from '../targets/claim.ts';
import type { ConfigMapAccess } from '../targets/config-map.ts';
import type { Schedule } from './schedule.ts';
import type { StatusAccess, StatusWriter } from './status-writer.ts';

export interface ReconcileParts extends StatusAccess, ConfigMapAccess, ClaimAccess {
  pulls: Pulls;
  schedule: Schedule;
  log: Logger;
}

/** What the controller knows of an install's namespace. */
export interface Surroundings {
  /** Those that select it, highest priority first. */
  policies: AnyPolicy[];
  isTerminating: boolean;
}

/** One reconcile of one install. */
export interface Run extends Surroundings {
  parts: ReconcileParts;
  install: SkillInstall;
  /** The status as it will be written. Steps change it as they go. */
  status: InstallStatus;
  writer: StatusWriter;
  waiter: Waiter;
}
