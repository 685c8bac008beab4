import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { problem, scratchFolder } from './support/local-pull.ts';
import { listing, plant, prune, write } from './support/local-volume.ts';
import { type Skills, treeOf } from './support/publication.ts';
import { readTree } from './support/read-tree.ts';

const steps = vi.hoisted(() => ({ before: undefined as ((call: string) => void) | undefined }));

// The real file system, with a hook before each call that changes it.
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  const calls = ['mkdirSync', 'openSync', 'writeFileSync', 'renameSync', 'unlinkSync', 'rmdirSync', 'rmSync'];
  const hooked = (call: string) => {
    return (...args: unknown[]) => {
      if (call !== 'openSync' || args[1] === 'wx') steps.before?.(call);
      return fs[call](...args);
    };
  };
  // Nothing here loses power, and syncing would take most of the time.
  const fdatasync = (_descriptor: number, done: () => void) => done();
  return { ...fs, ...Object.fromEntries(calls.map((call) => [call, hooked(call)])), fdatasync };
});

afterEach(() => {
  steps.before = undefined;
});

function during<T>(hook: (call: string) => void, run: () => Promise<T>): Promise<T> {
  steps.before = hook;
  return run().finally(() => {
    steps.before = undefined;
  });
}

function copyOf(folder: string): string {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** What a writer killed before each step in turn would leave, with no cleanup run. */
async function statesOf(mount: string, run: () => Promise<unknown>): Promise<string[]> {
  const states: string[] = [];
  await during(() => states.push(copyOf(mount)), run);
  return states;
}

const noSpace = () => Object.assign(new Error('no space'), { code: 'ENOSPC' });
const takesSpace = (call: string) => ['mkdirSync', 'openSync', 'writeFileSync'].includes(call);
const isSkillFile = (path: string) => path.endsWith('SKILL.md');
const same = { 'SKILL.md': 'same' };
// A file becomes a folder, and a folder a file.
const v1 = { pdf: { 'SKILL.md': '1', a: '1', 'b/SKILL.md': '1' }, same, gone: { 'x/y': '1', 'SKILL.md': '1' } };
const v2 = { pdf: { 'SKILL.md': '2', 'a/SKILL.md': '2', b: '2' }, same, added: { 'SKILL.md': '2', z: '2' } };

describe.each<[string, Skills, Skills, Record<string, string>]>([
  ['a first write', {}, v2, {}],
  ['an update', v1, v2, {}],
  ["an update among other people's files", v1, v2, { 'pdf/.env': 'mine', 'gone/x/.env': 'mine' }],
  ['a removal', v1, {}, {}],
])('%s', (_, from, to, foreign) => {
  async function start(): Promise<string> {
    const mount = scratchFolder();
    await write(mount, from);
    plant(mount, foreign);
    return mount;
  }

  /** Checks that whatever has a SKILL.md is whole in one version, and gives the lasting skills that have none. */
  function absentFrom(mount: string): string[] {
    const tree = readTree(mount);
    expect(tree).toMatchObject(foreign);
    for (const name of Object.keys({ ...from, ...to }).filter((name) => `${name}/SKILL.md` in tree)) {
      const ours = Object.entries(readTree(join(mount, name))).filter(([path]) => !(`${name}/${path}` in foreign));
      expect([from[name], to[name]]).toContainEqual(Object.fromEntries(ours));
    }
    return Object.keys(from).filter((name) => name in to && !(`${name}/SKILL.md` in tree));
  }

  function expectOnly(mount: string, content: Skills): void {
    const tree = { ...treeOf(content), ...foreign };
    expect(readTree(mount)).toEqual(tree);
    const paths = Object.keys(tree);
    if (paths.length > 0) paths.push('.skillgate/record.json');
    expect(listing(mount).filter((path) => !paths.some((file) => `${file}/`.startsWith(`${path}/`)))).toEqual([]);
  }

  async function killed(): Promise<string[]> {
    const mount = await start();
    const states = await statesOf(mount, () => write(mount, to));
    expect(states.length).toBeGreaterThan(10);
    return states;
  }

  test('never shows part of a skill', async () => {
    const states = await killed();
    const gaps = states.filter((state) => absentFrom(state).length > 0);
    // A folder that holds other people's files is updated in place, and is no skill meanwhile.
    if ('pdf/.env' in foreign) return;
    expect(gaps).toHaveLength('pdf' in from && 'pdf' in to ? 1 : 0);
    for (const gap of gaps) {
      await prune(gap, from);
      expectOnly(gap, from);
    }
  });

  test('stages nothing that looks like a skill before the swap', async () => {
    const staging = (await killed()).filter((state) => !existsSync(join(state, '.skillgate/staging/old')));
    const record = (state: string) => readTree(state, '.skillgate')['.skillgate/record.json'] ?? '';
    const early = staging.filter((state) => existsSync(join(state, '.skillgate')) && !record(state).includes('added'));
    expect(early.length).toBeGreaterThan(5);
    expect(early.flatMap((state) => listing(join(state, '.skillgate')).filter(isSkillFile))).toEqual([]);
  });

  test.each<[string, typeof write, Skills]>([
    ['the same write', write, to],
    ['a write of the old content', write, from],
    ['a prune of everything', prune, {}],
  ])('killed at any step, is cleaned up by %s', async (_, run, content) => {
    for (const state of await killed()) {
      expect(await run(state, content)).toEqual({});
      expectOnly(state, content);
    }
  });

  test('killed at any step, has its leftovers dropped by a prune that removes nothing', async () => {
    for (const state of await killed()) {
      await prune(state, { ...from, ...to });
      absentFrom(state);
      expect(listing(state).filter((path) => /^\.skillgate\/(?!record\.json)/.test(path))).toEqual([]);
    }
  });

  test('killed at any step, lets a deny through on a full volume', async () => {
    const full = (call: string) => {
      if (takesSpace(call)) throw noSpace();
    };
    for (const state of await killed()) {
      await during(full, () => prune(state, {})).catch((error) => expect(error.message).toContain('is full'));
      expect(readTree(state)).toEqual(foreign);
      expect(existsSync(join(state, '.skillgate/staging'))).toBe(false);
    }
  });

  test('on a volume that fills up at any step, leaves every skill usable', async () => {
    const [origin, calls] = [await start(), [] as string[]];
    const trial = copyOf(origin);
    await during(
      (call) => calls.push(call),
      () => write(trial, to),
    );
    for (const room of calls.filter(takesSpace).keys()) {
      const mount = copyOf(origin);
      let used = 0;
      const filling = (call: string) => {
        if (takesSpace(call) && used++ >= room) throw noSpace();
      };
      const writing = during(filling, () => write(mount, to));
      await expect(writing).rejects.toMatchObject(problem('TargetUnavailable', 'the volume is full'));
      expect([absentFrom(mount), existsSync(join(mount, '.skillgate/staging'))]).toEqual([[], false]);
      await write(mount, to);
      expectOnly(mount, to);
    }
  });
});
