/** Says what is going on, as a cold start takes a minute or two. */
export async function step<T>(what: string, work: () => Promise<T>): Promise<T> {
  const started = performance.now();
  process.stderr.write(`cluster: ${what}\n`);
  const result = await work();
  process.stderr.write(`cluster: ${what}: done in ${((performance.now() - started) / 1000).toFixed(1)} s\n`);
  return result;
}
