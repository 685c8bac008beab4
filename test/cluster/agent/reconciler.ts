/** Runs one piece of work, never twice at once. Requests that arrive during a run share the next one. */
export class Reconciler {
  readonly #work: () => Promise<void>;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(work: () => Promise<void>) {
    this.#work = work;
  }

  /** Resolves when a run that began after this call has ended. */
  run(): Promise<void> {
    this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      return this.#work();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  /** Asks for a run, and for another if it fails. */
  readonly request = (): void => {
    this.run().catch((error) => {
      console.error(error);
      clearTimeout(this.#retry);
      this.#retry = setTimeout(this.request, 500);
    });
  };
}
