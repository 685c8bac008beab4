#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../api/failure.ts';
import { printable, shortList } from '../api/printable.ts';
import { invitationSchema } from '../job/protocol.ts';

const program = new Command('skillgate').description('The part of Skillgate that runs inside Pods.');

program
  .command('unpack')
  .description("Write the skills in mounted ConfigMaps as real folders, as an agent's init container.")
  .argument('<from...>', "where each SkillInstall's ConfigMap is mounted")
  .requiredOption('--to <dir>', 'the folder that the agent reads')
  .action(async (from: string[], { to }: { to: string }) => {
    const { unpack } = await import('./unpack.ts');
    const names = await unpack(from, to);
    console.log(printable(`unpacked ${names.length} to ${to}: ${shortList(names)}`));
  });

program
  .command('work', { hidden: true })
  .argument('<invitation...>')
  .action(async (invitation: string[]) => {
    const { work } = await import('./work.ts');
    await work(invitationSchema.parse(invitation));
  });

try {
  await program.parseAsync();
} catch (error) {
  console.error(`skillgate: ${printable(messageOf(error))}`);
  process.exit(1);
}
