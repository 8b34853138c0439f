import type { Memory, Proposed, WrittenMemory } from '#contracts';
import { citeSource, describeActor } from '#contracts/citation';
import { fields, minuteOf, oneLine, plain, styled } from './terminal.ts';

export function renderMemory(memory: Memory): string {
  const relations = memory.relations.map(({ type, fromId, toId }) =>
    fromId === memory.id ? `${type} ${toId}` : `${fromId} ${type} this`,
  );
  const details = fields({
    id: `${memory.id} (version ${memory.version}, ${memory.status})`,
    project: `${memory.project}${memory.private ? ', private to you' : ''}`,
    stale: memory.staleReason,
    type: `${memory.type}, importance ${memory.importance}, confidence ${memory.confidence}`,
    tags: memory.tags.join(', '),
    keywords: memory.keywords.join(', '),
    sources: memory.sources.map(citeSource).join(', '),
    relations: relations.join(', '),
    thread: memory.thread,
    speaker: memory.speaker,
    occurred: memory.occurredAt !== memory.createdAt && minuteOf(memory.occurredAt),
    written: `${minuteOf(memory.createdAt)} by ${describeActor(memory.author)}`,
    [memory.change]: memory.version > 1 && `${minuteOf(memory.updatedAt)} by ${describeActor(memory.changedBy)}`,
  });
  return `${plain(memory.text)}\n\n${details}`;
}

export function renderHistory(versions: Memory[]): string {
  return versions
    .map((version, index) => {
      const before = versions[index - 1];
      const heading = `v${version.version}  ${minuteOf(version.updatedAt)}  ${version.change} by ${oneLine(describeActor(version.changedBy))}`;
      const changed = (['status', 'tags', 'type', 'importance', 'confidence', 'staleReason'] as const)
        .filter((field) => before && String(before[field]) !== String(version[field]))
        .map(
          (field) =>
            `    ${field}: ${oneLine(String(before?.[field] ?? '')) || 'none'} → ${oneLine(String(version[field] ?? '')) || 'none'}`,
        );
      const text = before?.text === version.text ? [] : [plain(version.text).replace(/^/gm, '    ')];
      return [styled('bold', heading), ...text, ...changed].join('\n');
    })
    .join('\n');
}

export function renderWritten(written: WrittenMemory | Proposed, verb: string): string {
  if (written.status === 'proposed') {
    const { id, status } = written.proposal;
    return status === 'pending'
      ? `Proposed as ${id}. Nothing changes until a person approves it.`
      : `A person has already turned this down (${id}).`;
  }
  const id = styled('cyan', oneLine(written.id));
  const retired = (written.retired ?? []).map((memory) => `Retired ${briefOf(memory)}`);
  const version = written.version > 1 ? ` (version ${written.version})` : '';
  const repeat = `Already stored as ${id}${retired.length > 0 ? '.' : '; nothing was changed. To change it, use "edit".'}`;
  return [written.duplicate ? repeat : `${verb} ${id}${version} in ${written.project}.`, ...retired].join('\n');
}

export function renderNearest({ id, nearest = [] }: WrittenMemory): string {
  return [
    'Earlier, on the same subject:',
    ...nearest.map((memory) => `  ${briefOf(memory)}`),
    `If the new note replaces one, retire it: memory link ${oneLine(id)} supersedes ${oneLine(nearest[0]?.id ?? 'ID')}`,
  ].join('\n');
}

const briefOf = ({ id, occurredAt, summary }: Pick<Memory, 'id' | 'occurredAt' | 'summary'>): string =>
  oneLine(`${id} (${occurredAt.slice(0, 10)}): ${summary}`);
