import { expect, test } from 'vitest';
import { isAllowedAddress } from './addresses.ts';

const EVERYTHING = ['0.0.0.0/0', '::/0'];
const words = (text: string): string[] => text.trim().split(/\s+/);

test.each(words('140.82.112.3 172.32.0.1 2606:50c0::1 ::ffff:140.82.112.3 64:ff9b::8c52:7003'))(
  '%s is public',
  (address) => expect(isAllowedAddress(address, [])).toBe(true),
);

test.each(
  words(`0.0.0.0 127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 198.18.0.1 192.0.2.1 224.0.0.1 255.255.255.255
    :: ::1 fc00::1 fec0::1 ff02::1 4000::1 2001:db8::1 2002:a00:1:: 2001::1 ::ffff:10.0.0.1 64:ff9b::a00:1 ::a00:1`),
)('%s needs a private network', (address) => {
  expect([isAllowedAddress(address, []), isAllowedAddress(address, EVERYTHING)]).toEqual([false, true]);
});

test.each(
  words(`169.254.169.254 168.63.129.16 100.100.100.200 fd00:ec2::254 fe80::1 ::ffff:169.254.169.254
    64:ff9b::a9fe:a9fe github.com 1.2.3.4.5`),
)('no list opens %s', (address) => expect(isAllowedAddress(address, EVERYTHING)).toBe(false));

test.each([
  ['10.20.255.255', true],
  ['::ffff:10.20.0.1', true],
  ['10.21.0.0', false],
  ['fd12::1', true],
  ['fd13::1', false],
])('%s in the listed networks: %s', (address, allowed) => {
  expect(isAllowedAddress(address, ['10.20.0.0/16', 'fd12::/16'])).toBe(allowed);
});
