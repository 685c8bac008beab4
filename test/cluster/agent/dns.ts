import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { DNS_ADDRESS, HOST_ADDRESSES } from '../addresses.ts';

// The message format is that of RFC 1035, section 4.1.
const HEADER_BYTES = 12;
const TYPE_A = 1;
const AUTHORITATIVE_ANSWER = 0x8580;
const NXDOMAIN = 3;
// The question's name, type A, class IN, 30 s to live, 4 bytes of data.
const A_RECORD = [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 30, 0, 4];

/** Knows the server's names and asks nobody else, so any other name fails at once. */
export async function serveDns(): Promise<void> {
  const socket = createSocket('udp4', (query, { port, address }) => {
    try {
      socket.send(answer(query), port, address, () => {});
    } catch (error) {
      console.error(`malformed DNS query from ${address}: ${error}`);
    }
  });
  await once(socket.bind(53, DNS_ADDRESS), 'listening');
}

function answer(query: Buffer): Buffer {
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  for (let length = query.readUInt8(offset++); length > 0; length = query.readUInt8(offset++)) {
    labels.push(query.toString('latin1', offset, offset + length));
    offset += length;
  }
  const address = HOST_ADDRESSES.get(labels.join('.').toLowerCase());
  const record =
    address && query.readUInt16BE(offset) === TYPE_A ? [...A_RECORD, ...address.split('.').map(Number)] : [];
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt16BE(query.readUInt16BE(0), 0);
  header.writeUInt16BE(AUTHORITATIVE_ANSWER | (address ? 0 : NXDOMAIN), 2);
  header.writeUInt16BE(1, 4);
  header.writeUInt16BE(record.length > 0 ? 1 : 0, 6);
  return Buffer.concat([header, query.subarray(HEADER_BYTES, offset + 4), Buffer.from(record)]);
}
