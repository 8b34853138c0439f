/** As Markdown code, in which a user's text mentions nobody and links nowhere. */
export const asCode = (text: string): string => `\`${text.replace(/[`\s]+/g, ' ').trim()}\``;

/** In a fence that the text cannot close. */
export function asBlock(text: string, language = 'text'): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
