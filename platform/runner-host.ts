/** Whoever keeps the runner going: the team's operator, or embedded mode. */
export abstract class RunnerHost {
  /** Starts it, if need be. */
  abstract reach(): Promise<void>;
  /** Says why there is none and what to do, or nothing if there is or may be one. */
  abstract unavailableReason(): string | undefined;
}
