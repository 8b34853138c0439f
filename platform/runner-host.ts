/** Provides the runner. In a cluster the operator runs it, and in embedded mode the server starts it. */
export abstract class RunnerHost {
  /** Starts the runner if it is not running. */
  abstract reach(): Promise<void>;
  /** Returns why no runner is available and what to do, or undefined if one is or may be. */
  abstract unavailableReason(): string | undefined;
}
