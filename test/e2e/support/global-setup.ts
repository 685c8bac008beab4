import { down, setEnforcement, up } from '../../cluster/index.ts';

/** A cluster that was already up is left up. */
export default async function setup() {
  const started = await up();
  await setEnforcement('on');
  return async () => {
    if (started) await down();
  };
}
