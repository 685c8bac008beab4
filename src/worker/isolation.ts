import { once } from 'node:events';
import { connect } from 'node:net';

// Several at once, so that one lost packet is not taken for a firewall.
const ATTEMPTS = 3;
// How a firewall that rejects shows itself. One that drops shows as silence.
const BLOCKED = ['ABORT_ERR', 'ECONNREFUSED', 'EHOSTUNREACH', 'ENETUNREACH', 'EACCES', 'EPERM'];

/** Whether the canary answers within `patienceMs`. */
export async function reachesCanary(host: string, port: number, patienceMs: number): Promise<boolean> {
  const done = new AbortController();
  // The extra turn lets an answer that is already here count, even if this process was starved past the timer.
  const timer = setTimeout(() => setImmediate(() => done.abort()), patienceMs);
  const attempt = async (): Promise<boolean> => {
    const socket = connect({ host, port });
    try {
      await once(socket, 'connect', { signal: done.signal });
      return true;
    } catch (error) {
      if (BLOCKED.includes((error as NodeJS.ErrnoException).code ?? '')) return false;
      throw error;
    } finally {
      socket.destroy();
    }
  };
  const results = await Promise.all(Array.from({ length: ATTEMPTS }, attempt)).finally(() => clearTimeout(timer));
  return results.includes(true);
}
