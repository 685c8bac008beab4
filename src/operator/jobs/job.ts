import type { ServerHttp2Stream } from 'node:http2';
import type * as z from 'zod';
import type { Problem } from '../../api/failure.ts';
import { invalidStream } from '../../bundle/boundary.ts';
import { type Bytes, readAtMost } from '../../bundle/bytes.ts';

export interface PodRequest {
  method: string;
  path: string;
  stream: ServerHttp2Stream;
}

/** The operator's side of one job. */
export interface Job<Answer> {
  timeoutMs: number;
  /** Called once, when the Pod has earned the job. Gives all that the Pod is told. */
  start(): object;
  /** Answers whatever else the Pod asks while it works. An error ends the job. */
  serve(request: PodRequest, signal: AbortSignal): Promise<Bytes>;
  receive(answer: Bytes): Promise<Answer>;
}

export interface Waiter {
  signal: AbortSignal;
  /** Told that the job takes a Pod and, if that is slow to come, why. */
  onWait(problem?: Problem): void;
}

export async function readJson<T>(body: Bytes, schema: z.ZodType<T>, maxBytes: number): Promise<T> {
  const bytes = await readAtMost(body, maxBytes);
  try {
    return schema.parse(JSON.parse(String(bytes)));
  } catch {
    throw invalidStream(`a message is malformed or over ${maxBytes} bytes`);
  }
}
