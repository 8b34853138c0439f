/** Erases purged text from the database's own files, in which deleted rows linger. */
export abstract class StoreFiles {
  /** This is false for a team's Postgres, whose files only its operator can reach. */
  abstract readonly areReachable: boolean;
  /** Performs the `files` step of each purge whose rows every service has erased. */
  abstract erasePurged(): Promise<void>;
}
