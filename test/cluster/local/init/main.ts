// Runs inside the node's namespaces. When it ends, so does everything else in them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { startControlPlane, writeCredentials } from './control-plane.ts';
import { daemon } from './daemon.ts';
import { isolateMounts, startNetwork } from './isolation.ts';
import { startContainerd, startKubelet } from './kubelet.ts';
import { InitOptions } from './options.ts';
import { acceptRelays } from './relay.ts';

const options = InitOptions.parse(JSON.parse(process.argv[2] ?? ''));
process.chdir(options.state);

acceptRelays();
await isolateMounts(options);
await startNetwork();
await writeCredentials(options.state);
await Promise.all([startControlPlane(), startContainerd()]);
daemon('agent', [process.execPath, 'agent.mjs', 'agent.json']);
await startKubelet(options.state);
process.send?.('started');

// Once the checkout is deleted, nothing else could find the cluster to stop it.
setInterval(() => existsSync(join(options.state, 'pid')) || process.exit(), 2000);
