const GAP = '\n[…]\n';

/**
 * Redacts a text, and cuts out its middle if it is long. Redaction comes first, since half a secret is not recognised.
 */
export function shortened(given: string, most: number, redact: (text: string) => { text: string }): string {
  // eslint-disable-next-line no-control-regex -- a colour code may stand between a secret and its name
  const { text } = redact(given.replace(/\0|\x1b\[[\d;]{0,30}m|\r(?=\n)/g, '').trim());
  if (text.length <= most) return text.toWellFormed();
  const head = Math.floor(most / 3);
  return (text.slice(0, head) + GAP + text.slice(head + GAP.length - most)).toWellFormed();
}
