import { mkdirSync, readdirSync, readFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { CNI_NETWORK } from '../network.ts';

// The runtime saves each CNI result here before it starts a container. A Pod's status has the address a second later.
const RESULTS = '/var/lib/cni/results';

const CachedResult = z.object({
  cniArgs: z.array(z.tuple([z.string(), z.string()])),
  result: z.object({ ips: z.tuple([z.object({ address: z.string() })]) }),
});

export interface Lease {
  podUid: string;
  address: string;
  since: number;
}

/** Keeps `leases` equal to the Pod addresses in use. */
export function watchLeases(leases: Map<string, Lease>, changed: () => void): void {
  const update = (file: string | null) => {
    if (!file?.startsWith(`${CNI_NETWORK}-`)) return;
    const lease = readLease(file);
    if (!lease) leases.delete(file);
    else if (!leases.has(file)) leases.set(file, lease);
    changed();
  };
  mkdirSync(RESULTS, { recursive: true });
  watch(RESULTS, (_event, file) => update(file));
  for (const file of readdirSync(RESULTS)) update(file);
}

function readLease(file: string): Lease | undefined {
  try {
    const { cniArgs, result } = CachedResult.parse(JSON.parse(readFileSync(join(RESULTS, file), 'utf8')));
    const podUid = z.string().parse(new Map(cniArgs).get('K8S_POD_UID'));
    return { podUid, address: result.ips[0].address.replace(/\/\d+$/, ''), since: performance.now() };
  } catch {
    // It is gone, or it is still being written and another event will follow.
    return undefined;
  }
}
