import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';

/** A file's bytes, or a raw tree entry. */
export type Content = string | Buffer | { mode: string; bytes: string | Buffer } | { mode: string; id: string };
export type Files = Record<string, Content>;

export const executable = (bytes: string): Content => ({ mode: '100755', bytes });
export const link = (target: string): Content => ({ mode: '120000', bytes: target });
export const submodule: Content = { mode: '160000', id: '1'.repeat(40) };
export const folder = (id: string): Content => ({ mode: '40000', id });

export function skillFile(name: string, body = `# ${name}\n`): string {
  return `---\nname: ${name}\ndescription: What ${name} is for.\n---\n${body}`;
}

/** A plain skill at `skills/NAME` for each name. */
export function skills(...names: string[]): Files {
  return Object.fromEntries(names.map((name) => [`skills/${name}/SKILL.md`, skillFile(name)]));
}

/** A bare repository, written object by object, so that it can hold what `git add` would refuse. */
export class Repository {
  readonly path: string;
  private readonly tips = new Map<string, string>();

  constructor(path: string) {
    this.path = path;
    rmSync(path, { recursive: true, force: true });
    mkdirSync(join(path, 'refs'), { recursive: true });
    mkdirSync(join(path, 'objects'));
    this.put('HEAD', 'ref: refs/heads/main\n');
    this.put('config', '[core]\n\tbare = true\n');
  }

  /** Makes `files` the whole content of a new commit on `ref`, and gives its id. */
  commit(files: Files, ref = 'refs/heads/main'): string {
    const parent = this.tips.get(ref);
    const who = 'Test <test@example.test> 1700000000 +0000';
    const lines = [`tree ${this.tree(files)}`, parent && `parent ${parent}`, `author ${who}`, `committer ${who}`];
    const id = this.object('commit', `${lines.filter(Boolean).join('\n')}\n\n${ref}\n`);
    this.setRef(ref, id);
    return id;
  }

  annotatedTag(name: string, commit: string): void {
    const tag = `object ${commit}\ntype commit\ntag ${name}\ntagger Test <test@example.test> 1700000000 +0000\n\n${name}\n`;
    this.setRef(`refs/tags/${name}`, this.object('tag', tag));
  }

  setRef(ref: string, id: string): void {
    this.tips.set(ref, id);
    this.put(ref, `${id}\n`);
  }

  configure(section: string, key: string, value: string): void {
    appendFileSync(join(this.path, 'config'), `[${section}]\n\t${key} = ${value}\n`);
  }

  tree(files: Files): string {
    const folders = new Map<string, Files>();
    const entries: [string, Content][] = [];
    for (const [path, content] of Object.entries(files)) {
      const [name = '', ...rest] = path.split('/');
      if (rest.length === 0) entries.push([name, content]);
      else folders.set(name, Object.assign(folders.get(name) ?? {}, { [rest.join('/')]: content }));
    }
    for (const [name, children] of folders) entries.push([name, folder(this.tree(children))]);
    return this.rawTree(entries);
  }

  /** Names are taken as they are: they may repeat, hold a slash or be any bytes. */
  rawTree(entries: [string | Buffer, Content][]): string {
    const encoded = entries.map(([name, content]) => {
      const entry =
        typeof content === 'string' || Buffer.isBuffer(content) ? { mode: '100644', bytes: content } : content;
      const id = 'id' in entry ? entry.id : this.object('blob', entry.bytes);
      return {
        order: Buffer.concat([Buffer.from(name), Buffer.from(entry.mode === '40000' ? '/' : '')]),
        bytes: Buffer.concat([Buffer.from(`${entry.mode} `), Buffer.from(name), Buffer.of(0), Buffer.from(id, 'hex')]),
      };
    });
    encoded.sort((a, b) => Buffer.compare(a.order, b.order));
    return this.object('tree', Buffer.concat(encoded.map(({ bytes }) => bytes)));
  }

  private object(type: string, content: string | Buffer): string {
    const bytes = Buffer.concat([Buffer.from(`${type} ${Buffer.byteLength(content)}\0`), Buffer.from(content)]);
    const id = createHash('sha1').update(bytes).digest('hex');
    this.put(`objects/${id.slice(0, 2)}/${id.slice(2)}`, deflateSync(bytes, { level: 1 }));
    return id;
  }

  /** By way of a rename, as a server may be reading. */
  private put(name: string, content: string | Buffer): void {
    const path = join(this.path, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.lock`, content);
    renameSync(`${path}.lock`, path);
  }
}
