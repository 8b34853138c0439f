/** A file that a fix probably touches. */
export interface Likely {
  path: string;
  /** Why the file is likely, in Markdown. */
  reason: string;
}

export interface Ranked extends Likely {
  score: number;
}
