import * as z from 'zod';
import { REASONS } from '../api/failure.ts';

// A Pod makes one HTTP/2 connection to the operator. Its ticket binds that connection to one job, so nothing else
// needs a token, and the job ends when the connection does.

export const PATHS = {
  /** POST a hello. The reply is the job, or `TOO_EARLY` while the canary can be reached. */
  job: '/job',
  /** Followed by the path of one of the grant's routes. */
  source: '/source',
  /** POST the stream of the answer. */
  answer: '/answer',
  /** POST a problem in place of an answer. */
  failure: '/failure',
} as const;

export const TOO_EARLY = 425;

/** HTTP/2 starts with a window of 64 KiB, which would make bulk transfers wait on every round trip. */
export const WINDOW_BYTES = 1024 * 1024;

export const helloSchema = z.object({ ticket: z.string().max(128), canaryReached: z.boolean() });
export type Hello = z.infer<typeof helloSchema>;

export const problemSchema = z.object({ reason: z.enum(REASONS), message: z.string().max(2000) });

/** A Pod's arguments: all that it knows before it has a job. */
export interface Invitation {
  host: string;
  port: number;
  canaryPort: number;
  /** The SHA-256 fingerprint of the operator's certificate. */
  fingerprint: string;
  ticket: string;
}

export function invitationArguments({ host, port, canaryPort, fingerprint, ticket }: Invitation): string[] {
  return [host, String(port), String(canaryPort), fingerprint, ticket];
}

export const invitationSchema = z
  .tuple([z.string(), z.coerce.number(), z.coerce.number(), z.string(), z.string()])
  .transform(([host, port, canaryPort, fingerprint, ticket]): Invitation => {
    return { host, port, canaryPort, fingerprint, ticket };
  });
