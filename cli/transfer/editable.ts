import type { Memory } from '#contracts';
import { collapseWhitespace } from '#contracts/text';

/**
 * Returns the fields that a Markdown or CSV export shows beside the text. Derived fields are left out, so that they are
 * derived again after an edit.
 */
export function editableFields(memory: Memory): Record<string, unknown> {
  const { id, text, summary, type, tags, importance, confidence, status, staleReason, speaker, thread } = memory;
  const { externalId, author, occurredAt, createdAt, updatedAt, sources, relations } = memory;
  const opening = collapseWhitespace(text.trimStart().slice(0, 2000));
  const isDerived = summary === opening || (summary.endsWith('…') && opening.startsWith(summary.slice(0, -1)));
  const unlessEmpty = (list: unknown[]) => (list.length > 0 ? list : null);
  const fields = {
    ...{
      id,
      summary: isDerived ? null : summary,
      type,
      tags,
      importance,
      confidence,
      status,
      staleReason,
      speaker,
      thread,
    },
    ...{ occurredAt: occurredAt === createdAt ? null : occurredAt, createdAt, updatedAt, author, externalId },
    ...{ sources: unlessEmpty(sources), relations: unlessEmpty(relations) },
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}
