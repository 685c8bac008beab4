export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: AsyncIterable<Buffer> | Iterable<Buffer>;
}

export function textReply(status: number, text: string, headers: Record<string, string> = {}): Reply {
  return { status, headers, body: [Buffer.from(text)] };
}
