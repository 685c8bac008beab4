import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

// Where clouds hand out a node's credentials. No list of private networks opens these.
const METADATA_NETWORKS = [
  '169.254.0.0/16',
  '168.63.129.16/32',
  '100.100.100.200/32',
  '192.0.0.192/32',
  'fe80::/10',
  'fd00:ec2::/32',
  'fd20:ce::254/128',
];

function within(address: Address, networks: readonly string[]): boolean {
  return networks.some((network) => {
    const [base, bits] = ipaddr.parseCIDR(network);
    return base.kind() === address.kind() && address.match(base, bits);
  });
}

/** An IPv4-mapped or NAT64 address is judged as the IPv4 address that it leads to. */
function destination(text: string): Address {
  const address = ipaddr.process(text);
  return within(address, ['64:ff9b::/96']) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

export function isAllowedAddress(text: string, privateNetworks: readonly string[]): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = destination(text);
  if (within(address, METADATA_NETWORKS)) return false;
  // ipaddr.js calls all unassigned IPv6 space unicast, but only 2000::/3 is global.
  const isPublic = address.range() === 'unicast' && within(address, ['0.0.0.0/0', '2000::/3']);
  return isPublic || within(address, privateNetworks);
}
