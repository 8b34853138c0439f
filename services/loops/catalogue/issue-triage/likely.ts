/** A file that a fix probably touches. */
export interface Likely {
  path: string;
  /** Markdown. */
  reason: string;
}

export interface Ranked extends Likely {
  score: number;
}
