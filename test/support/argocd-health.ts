import { join } from 'node:path';
import { execa } from 'execa';
import { paths } from '../cluster/paths.ts';
import { tool } from '../cluster/tools.ts';

export const HEALTH_SCRIPT = join(paths.repository, 'examples/argocd/health/health.lua');

function toLua(value: unknown): string {
  if (value === undefined || value === null) return 'nil';
  if (typeof value === 'string') return `"${[...Buffer.from(value)].map((byte) => `\\${byte}`).join('')}"`;
  if (Array.isArray(value)) return `{${value.map(toLua)}}`;
  if (typeof value !== 'object') return String(value);
  return `{${Object.entries(value).map(([key, item]) => `[${toLua(key)}]=${toLua(item)}`)}}`;
}

/** What the health check makes of an object, in Lua 5.1 as Argo CD has it, and with no library to call. */
export async function argoHealth(object: object): Promise<{ status: string; message: string }> {
  const input = `
    assert(_VERSION == "Lua 5.1", "the health check is tested with Lua 5.1, and this is " .. _VERSION)
    local check = setfenv(assert(loadfile(${toLua(HEALTH_SCRIPT)})), { obj = ${toLua(object)}, ipairs = ipairs })
    -- A string's methods would be a way to the string library.
    getmetatable("").__index = nil
    local health = check()
    io.write(health.status, "\\n", health.message)`;
  const [status = '', ...message] = (await execa(await tool('lua'), ['-'], { input })).stdout.split('\n');
  return { status, message: message.join('\n') };
}
