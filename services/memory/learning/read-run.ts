import { REFLECTION_LIMITS, type Output } from '#contracts';

/**
 * Returns a transcript's last page with the entries of all pages. It stops once there are too many entries to reflect
 * on.
 */
export async function readRun<Page extends Output<'readTranscript'>>(
  after: number,
  read: (page: { cursor: string; limit: number }) => Promise<Page>,
): Promise<Page> {
  const entries = [];
  for (let cursor = String(after); ;) {
    const page = await read({ cursor, limit: 200 });
    entries.push(...page.entries);
    if (!page.nextCursor || entries.filter(({ subagent }) => !subagent).length > REFLECTION_LIMITS.entries)
      return { ...page, entries };
    cursor = page.nextCursor;
  }
}
