/** What one upload of a transcript may hold. Lengths are in UTF-16 units. */
export const TRANSCRIPT_LIMITS = {
  text: 8000,
  output: 4000,
  label: 200,
  path: 1000,
  filesOfEntry: 100,
  filesOfSession: 500,
  entries: 1000,
} as const;
