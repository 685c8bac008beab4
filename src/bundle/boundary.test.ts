import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import fc from 'fast-check';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import * as z from 'zod';
import { Failure } from '../api/failure.ts';
import { openStream } from './boundary.ts';
import { Bundle } from './bundle.ts';
import { type Bytes, CutStream, head } from './bytes.ts';
import { encodeStream, frame } from './stream.ts';

const LIMITS = { files: 20, entries: 100, depth: 5, size: 1000, skills: 3, totalSize: 1500 };
const headerSchema = z.object({ skills: z.array(z.string()) });
const HEADER = frame({ skills: ['a', 'b'] });
const END = frame();
const folder = mkdtempSync(join(tmpdir(), 'boundary-'));

afterEach(() => expect(readdirSync(folder)).toEqual([]));
afterAll(() => rmSync(folder, { recursive: true }));

interface Plain {
  skill: number;
  path: string;
  executable: boolean;
  content: Buffer;
}

async function cross(input: Bytes): Promise<Plain[]> {
  const { header, files } = await openStream(input, headerSchema, LIMITS);
  const bundle = await Bundle.spool(files, header.skills.length, folder);
  const arrived: Plain[] = [];
  for await (const { skill, path, executable, bytes } of bundle.read([...header.skills.keys()])) {
    arrived.push({ skill, path, executable, content: await head(bytes, Infinity) });
  }
  await bundle.discard();
  return arrived;
}

const claim = (path: string, size = 0, skill = 0): Buffer => frame({ skill, path, executable: false, size });
const length = (bytes: number): Buffer => Buffer.from(bytes.toString(16).padStart(8, '0'), 'hex');

describe('a lying worker', () => {
  test.each<[string, Buffer[], string]>([
    ['..', [claim('../x')], 'does not stay below'],
    ['an absolute path', [claim('/etc/x')], 'does not stay below'],
    ['a repeated path', [claim('a'), claim('a')], 'appears twice'],
    ['a file below a file', [claim('a'), claim('a/b')], 'below a file'],
    ['a file over a folder', [claim('a/b'), claim('a')], 'appears twice'],
    ['a skill that the header lacks', [claim('a', 0, 2)], 'outside its skill'],
    ['a return to an earlier skill', [claim('a'), claim('a', 0, 1), claim('a')], 'outside its skill'],
    ['a negative size', [claim('a', -1)], 'malformed'],
    ['a fraction for a size', [claim('a', 0.5)], 'malformed'],
    ['more bytes than declared', [claim('a', 1), Buffer.from('hello')], 'over the limit'],
    ['a frame that is not JSON', [length(1), Buffer.from('{')], 'malformed'],
    ['bytes after the end', [END], 'follow the end mark'],
  ])('is refused for %s', async (_, pieces, text) => {
    const refusal = { reason: 'InvalidAnswer', message: expect.stringContaining(text) };
    await expect(cross([HEADER, ...pieces, END])).rejects.toMatchObject(refusal);
  });

  test.each([
    ['is missing', END, 'no header'],
    ['has another shape', frame({ skills: 1 }), 'malformed'],
    ['has too many skills', frame({ skills: ['a', 'b', 'c', 'd'] }), 'limits.skills'],
    ['has a million values, each of them wrong', frame({ skills: Array(1e6).fill(0) }), 'values'],
  ])('is refused for a header that %s', async (_, header, text) => {
    await expect(cross([header, END])).rejects.toThrow(text);
  });

  test('may put any amount of punctuation into a text', async () => {
    expect(await cross([frame({ skills: ['\\",[{'.repeat(200_000)] }), END])).toEqual([]);
  });

  test('gets no escape code into the message', async () => {
    await expect(cross([length(4), Buffer.from('\u001b[2J')])).rejects.toThrow(/^\P{Cc}*malformed\P{Cc}*$/u);
  });

  test('is cut off for fewer bytes than declared', async () => {
    await expect(cross([HEADER, claim('a', 9), Buffer.from('x'), END])).rejects.toThrow(CutStream);
  });

  const filler = () => Buffer.alloc(100, 'x');
  test.each<[string, Buffer[], (n: number) => Buffer, string, number]>([
    ['header', [length(2 ** 32 - 1)], filler, 'over the limit', 0],
    ['frame', [HEADER, length(2 ** 20)], filler, 'over the limit', 0],
    ['file', [HEADER, claim('a', 2 ** 50)], filler, 'limits.size', 0],
    ['total', [HEADER, claim('a', 1000), Buffer.alloc(1000), claim('a', 501, 1)], filler, 'limits.totalSize', 0],
    ['run of empty files', [HEADER], (n) => claim(`f${n}`), 'limits.files', 21],
    ['tail', [HEADER, END], filler, 'follow the end mark', 1],
  ])('is no longer read in an endless %s', async (_, start, next, text, expected) => {
    let pulled = 0;
    function* endless(): Generator<Buffer> {
      yield* start;
      for (;;) yield next(pulled++);
    }
    await expect(cross(endless())).rejects.toThrow(text);
    expect(pulled).toBe(expected);
  });
});

describe('properties', () => {
  const folders = fc.array(fc.constantFrom('a', 'a b', '技', '...', '.a', '"\n'), { maxLength: 3 });
  const file = fc.record({
    skill: fc.nat(1),
    folders,
    executable: fc.boolean(),
    bytes: fc.uint8Array({ maxLength: 60 }),
  });
  const honest = fc.array(file, { maxLength: 6 }).map((files) =>
    files
      .map(({ skill, folders, executable, bytes }, index): Plain => {
        return { skill, path: [...folders, index].join('/'), executable, content: Buffer.from(bytes) };
      })
      .sort((a, b) => a.skill - b.skill),
  );
  const encode = (files: Plain[]): Promise<Buffer> => {
    const streamed = files.map((item) => ({ ...item, size: item.content.length, bytes: [item.content] }));
    return head(encodeStream({ skills: ['a', 'b'] }, streamed), Infinity);
  };

  test('files arrive unchanged under any chunking', async () => {
    await fc.assert(
      fc.asyncProperty(honest, fc.array(fc.nat(), { maxLength: 80, size: 'max' }), async (files, places) => {
        const whole = await encode(files);
        const cuts = [0, ...places.map((place) => place % whole.length).sort((a, b) => a - b)];
        expect(await cross(cuts.map((start, index) => whole.subarray(start, cuts[index + 1])))).toEqual(files);
      }),
    );
  });

  test('any cut is refused', async () => {
    await fc.assert(
      fc.asyncProperty(honest, fc.nat(), async (files, place) => {
        const whole = await encode(files);
        await expect(cross([whole.subarray(0, place % whole.length)])).rejects.toThrow(CutStream);
      }),
    );
  });

  async function expectRefusedOrSafe(input: Bytes): Promise<void> {
    const arrived = await cross(input).catch((error: unknown) => {
      if (error instanceof Failure || error instanceof CutStream) return [];
      throw error;
    });
    const paths = arrived.map(({ skill, path }) => `/${skill}/${path}`);
    for (const path of paths) {
      expect(posix.resolve(path)).toBe(path);
      expect(path).not.toMatch(/[\\\0]|\/\.git(\/|$)/i);
      expect(paths.filter((other) => `${other}/`.startsWith(`${path}/`))).toEqual([path]);
    }
  }

  test('any changed byte is refused or leaves only safe paths', async () => {
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('./\\01')));
    await fc.assert(
      fc.asyncProperty(honest, fc.nat(), byte, async (files, place, value) => {
        const whole = await encode(files);
        whole[place % whole.length] = value;
        await expectRefusedOrSafe([whole]);
      }),
    );
  });

  test('any claimed paths are refused or safe', async () => {
    const path = fc.string({ unit: fc.constantFrom('a', 'a', 'a/', '/', '.', '../', '\\', '.git'), maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(fc.array(path, { maxLength: 3 }), (paths) =>
        expectRefusedOrSafe([HEADER, ...paths.map((claimed) => claim(claimed)), END]),
      ),
    );
  });
});
