export const collapseWhitespace = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Cuts a text to at most this length, and never within a character. */
export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

export function listed(items: string[], { most = 8, total = items.length } = {}): string {
  const shown = items.slice(0, most);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}
