import * as z from 'zod';
import type { Bytes } from './bytes.ts';

// A stream is a header frame, then a frame and the bytes for each file, then an empty frame.
// A frame is a 4-byte big-endian length and that much JSON.

export const fileFrameSchema = z.object({
  /** The skill's position in the header. */
  skill: z.int().min(0),
  /** Relative to the skill's folder. */
  path: z.string(),
  executable: z.boolean(),
  size: z.int().min(0),
});
export type FileInfo = z.infer<typeof fileFrameSchema>;

/** The header of a stream whose skills are described elsewhere. */
export const namesHeaderSchema = z.object({ skills: z.array(z.string()) });

/** Read its bytes to the end before asking for the next file. */
export interface StreamFile extends FileInfo {
  bytes: Bytes;
}
export type Files = AsyncIterable<StreamFile> | Iterable<StreamFile>;

export const LENGTH_BYTES = 4;
const PACKET_BYTES = 64 * 1024;

export function frame(value?: object): Buffer {
  const json = Buffer.from(value === undefined ? '' : JSON.stringify(value));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(json.length);
  return Buffer.concat([length, json]);
}

async function* pieces(header: object, files: Files): AsyncGenerator<Buffer> {
  yield frame(header);
  for await (const { skill, path, executable, size, bytes } of files) {
    yield frame({ skill, path, executable, size });
    yield* bytes;
  }
  yield frame();
}

/** Joins small pieces, because each write to a socket or a compressor costs more than a small file does. */
export async function* encodeStream(header: object, files: Files): AsyncGenerator<Buffer> {
  let packet: Buffer[] = [];
  let size = 0;
  for await (const piece of pieces(header, files)) {
    packet.push(piece);
    size += piece.length;
    if (size < PACKET_BYTES) continue;
    yield packet.length === 1 ? piece : Buffer.concat(packet);
    packet = [];
    size = 0;
  }
  yield Buffer.concat(packet);
}
