/** Runs asynchronous jobs one after the other. One that fails does not stop the next. */
export class Serial {
  private last: Promise<unknown> = Promise.resolve();

  run<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.last.then(job);
    // The queue must not keep the last job's result alive.
    this.last = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}
