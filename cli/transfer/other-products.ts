// Converts the records of other memory products to ours.
import { sha256 } from '#contracts/sha256';
import { entryOf, type Entry } from './entry.ts';

type Fields = Record<string, unknown>;

/** These are the lists of a claude-mem export. Its sessions and prompts are only a log, and are not imported. */
export const CLAUDE_MEM_LISTS = ['observations', 'summaries', 'sessions', 'prompts'];
const SUMMARY_PARTS = {
  request: 'Request',
  investigated: 'Investigated',
  learned: 'Learned',
  completed: 'Completed',
  next_steps: 'Next steps',
  notes: 'Notes',
};

const textIn = (value: unknown): string => (typeof value === 'string' ? value.trim() : '');

/** `list` is the key of the list that holds the value, if any. */
export function entriesOf(place: string, value: unknown, list?: string): Entry[] {
  const fields = Object(value) as Fields;
  if ('entityType' in fields && !('text' in fields)) return entityEntries(place, fields);
  if (fields.type === 'relation' && 'relationType' in fields)
    return [
      entryOf(place, {
        text: [fields.from, textIn(fields.relationType).replaceAll('_', ' '), fields.to].map(textIn).join(' '),
      }),
    ];
  if (list === 'sessions' || list === 'prompts') return [{ place, ignored: [list] }];
  if ('memory_session_id' in fields || 'sdk_session_id' in fields) return [claudeMemEntry(place, fields)];
  return [entryOf(place, 'memory' in fields && !('text' in fields) ? mem0Record(fields) : value)];
}

/** Mem0's relations link the entities of a graph and not memories, so the field is renamed and thus ignored. */
function mem0Record({ relations: graph, ...fields }: Fields): Fields {
  return { ...fields, ...(graph !== undefined && { graph }) };
}

/** The MCP memory server keeps a list of facts for each entity, and no dates. */
function entityEntries(place: string, { name, entityType, observations }: Fields): Entry[] {
  const subject = textIn(name);
  const facts = listIn(observations).map((fact) => `${subject}: ${fact}`);
  const texts = facts.length > 0 ? facts : [`${subject} (${textIn(entityType)})`];
  return texts.map((text) => entryOf(place, { text, tags: [textIn(entityType)] }));
}

/** Converts an observation or a session's summary. Both come from one person's sessions, so they are private. */
function claudeMemEntry(place: string, fields: Fields): Entry {
  const files = [...listIn(fields.files_modified), ...listIn(fields.files_edited)];
  const paragraphs = [
    ...[fields.title, fields.subtitle, fields.narrative, fields.text].map(textIn),
    listIn(fields.facts)
      .map((fact) => `- ${fact}`)
      .join('\n'),
    ...Object.entries(SUMMARY_PARTS).map(([key, label]) => textIn(fields[key]) && `${label}: ${textIn(fields[key])}`),
    files.length > 0 ? `Changed: ${files.join(', ')}` : '',
  ];
  const text = [...new Set(paragraphs)].filter(Boolean).join('\n\n');
  const entry = entryOf(place, {
    text,
    type: textIn(fields.type),
    tags: [...listIn(fields.concepts), textIn(fields.project)],
    createdAt: fields.created_at ?? fields.created_at_epoch,
    // The id comes from the text, since claude-mem's ids count from 1 in each table of each machine.
    externalId: `claude-mem:${sha256(text).slice(0, 24)}`,
  });
  return { ...entry, isPrivate: true };
}

/** claude-mem keeps a list as JSON in a string. */
function listIn(value: unknown): string[] {
  try {
    return [typeof value === 'string' ? (JSON.parse(value) as unknown) : value].flat().map(textIn).filter(Boolean);
  } catch {
    return [textIn(value)].filter(Boolean);
  }
}
