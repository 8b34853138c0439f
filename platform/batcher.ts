import { Serial } from './serial.ts';

/**
 * Answers the calls that arrive together with one read. A read starts only after all of its calls were made, so no
 * caller gets a state from before it asked.
 */
export class Batcher<Key, Result> {
  private gathering?: { keys: Set<Key>; result: Promise<Result> };
  private readonly reads = new Serial();

  constructor(private readonly read: (keys: Key[]) => Promise<Result>) {}

  /** Returns the result of the whole batch, which may cover other callers' keys too. */
  load(keys: Key[]): Promise<Result> {
    const batch = (this.gathering ??= this.nextBatch());
    for (const key of keys) batch.keys.add(key);
    return batch.result;
  }

  private nextBatch(): { keys: Set<Key>; result: Promise<Result> } {
    const keys = new Set<Key>();
    const result = this.reads.run(async () => {
      await new Promise(setImmediate);
      this.gathering = undefined;
      return this.read([...keys]);
    });
    return { keys, result };
  }
}
