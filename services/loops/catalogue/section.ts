/** A titled list for a report, or nothing if it has no items. */
export function section(title: string, items: string[], most = Infinity): string[] {
  return items.length > 0 ? [`**${title}**\n${bullets(items, most)}`] : [];
}

export function bullets(items: string[], most = Infinity): string {
  const more = items.length > most ? [`and ${items.length - most} more`] : [];
  return [...items.slice(0, most), ...more].map((item) => `- ${item}`).join('\n');
}
