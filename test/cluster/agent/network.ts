import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { $ } from 'execa';
import { DNS_ADDRESS, POD_NETWORK, PRIVATE_SERVER_ADDRESS, SERVER_ADDRESS } from '../addresses.ts';

export const CNI_CONFIG = '/etc/cni/net.d/10-pods.conflist';
export const CNI_NETWORK = 'pods';

// ptp routes every packet through the node, where nftables sees it. It is also the only such plugin that kind ships.
const PLUGIN = {
  type: 'ptp',
  ipam: { type: 'host-local', ranges: [[{ subnet: POD_NETWORK }]], routes: [{ dst: '0.0.0.0/0' }] },
};

// kind's node has a route out, which no test may use. This comes after the policy rules, whose drops stay silent.
const NO_WAY_OUT = `table ip closed_network {
  chain forward {
    type filter hook forward priority 10;
    ip saddr ${POD_NETWORK} ip daddr != ${POD_NETWORK} ct state new reject
  }
}
`;

export async function configureNetwork(): Promise<void> {
  for (const address of [SERVER_ADDRESS, PRIVATE_SERVER_ADDRESS, DNS_ADDRESS]) {
    await $`ip address add ${address}/32 dev lo`;
  }
  await applyRuleset(NO_WAY_OUT);
  await mkdir(dirname(CNI_CONFIG), { recursive: true });
  await writeFile(`${CNI_CONFIG}.new`, JSON.stringify({ cniVersion: '1.0.0', name: CNI_NETWORK, plugins: [PLUGIN] }));
  await rename(`${CNI_CONFIG}.new`, CNI_CONFIG);
}

/** nft applies a file as one transaction. It cannot read Node's standard input, which is a socket. */
export async function applyRuleset(ruleset: string): Promise<void> {
  const file = '/run/test-cluster.nft';
  await writeFile(file, ruleset);
  await $`nft --file ${file}`;
}
