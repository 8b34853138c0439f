/** Formats a user's text as Markdown code, in which it cannot mention anybody or link anywhere. */
export const asCode = (text: string): string => `\`${text.replace(/[`\s]+/g, ' ').trim()}\``;

/** Puts a text in a code fence that is too long for the text to close. */
export function asBlock(text: string, language = 'text'): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
