import { down, paths, up } from './index.ts';

async function main(command: string | undefined): Promise<void> {
  if (command === 'down') return down();
  if (command !== 'up') throw new Error('usage: main.ts up|down');
  await up();
  console.log(`The cluster is up. To use it:\n  export KUBECONFIG="${paths.kubeconfig}" PATH="${paths.bin}:$PATH"`);
}

try {
  await main(process.argv[2]);
} catch (error) {
  console.error(`cluster: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
