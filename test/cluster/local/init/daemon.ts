import { spawn } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';

/** Starts a program that must keep running. If it ends, the node does: a dead cluster is easier to see than a sick one. */
export function daemon(name: string, [program, ...args]: [string, ...string[]]): void {
  const logFile = `logs/${name}.log`;
  const log = openSync(logFile, 'w');
  spawn(program, args, { stdio: ['ignore', log, log] }).on('exit', (code, signal) => {
    console.error(`${name} ended (${code ?? signal}):\n${readFileSync(logFile, 'utf8').slice(-3000)}`);
    process.exit(1);
  });
}

export function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}
