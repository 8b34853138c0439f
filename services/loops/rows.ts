import { redactSecrets } from '#contracts/secrets';

/** As JSON, with secrets taken out of every text in it. */
export function redactedJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === 'string' ? redactSecrets(part).text : part));
}
