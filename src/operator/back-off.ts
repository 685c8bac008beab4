/** Doubles with each failure. The jitter keeps things that failed together from retrying together. */
export function backOffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), maxMs) * (1 + Math.random() / 4);
}
