/**
 * Answers the calls that arrive together with one read. A read starts only after each of its calls was made, so no caller
 * is given a state from before it asked.
 */
export class Batcher<Key, Result> {
  private gathering?: { keys: Set<Key>; result: Promise<Result> };
  private lastRead: Promise<unknown> = Promise.resolve();

  constructor(private readonly read: (keys: Key[]) => Promise<Result>) {}

  /** Gives the result of the whole batch, which may cover other callers' keys too. */
  load(keys: Key[]): Promise<Result> {
    const batch = (this.gathering ??= this.nextBatch());
    for (const key of keys) batch.keys.add(key);
    return batch.result;
  }

  private nextBatch(): { keys: Set<Key>; result: Promise<Result> } {
    const keys = new Set<Key>();
    const result = this.lastRead.then(async () => {
      await new Promise(setImmediate);
      this.gathering = undefined;
      return this.read([...keys]);
    });
    // The next batch must not keep this one's result alive.
    this.lastRead = result.then(
      () => undefined,
      () => undefined,
    );
    return { keys, result };
  }
}
