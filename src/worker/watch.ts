import { watch } from 'node:fs';

const RETRY_MS = 5000;

/** Runs `pass` now and after every change to the folders. Only the first pass may fail for good. */
export async function followFolders(
  folders: string[],
  pass: () => Promise<void>,
  onError: (error: unknown) => void,
): Promise<void> {
  let last = Promise.resolve();
  let isQueued = false;
  let retry: NodeJS.Timeout | undefined;
  const queuePass = (): void => {
    if (isQueued) return;
    isQueued = true;
    clearTimeout(retry);
    last = last
      .then(() => {
        isQueued = false;
        return pass();
      })
      .catch((error: unknown) => {
        onError(error);
        retry = setTimeout(queuePass, RETRY_MS);
      });
  };
  // Watched before the first pass, so that no change falls in between.
  for (const folder of folders) watch(folder, queuePass);
  last = pass();
  await last;
}
