import type { MemoryUsage, Output, ProjectUsage, SessionCharacters, Telling, UsedMemory } from '#contracts';
import type { Mark } from '#contracts/marks';
import { truncate } from '#contracts/text';
import { renderWritten } from './memory.ts';
import { counted, fields, minuteOf, oneLine, styled, table } from './terminal.ts';

const PROMPT_LENGTH = 200;

const titleOf = (memory: UsedMemory): string => `${memory.private ? '(private) ' : ''}${memory.summary}`;

function section(title: string, headings: string[], rows: string[][], total = rows.length): string {
  const heading = styled('bold', `${title}${total > rows.length ? ` (${rows.length} of ${total})` : ''}:`);
  return rows.length > 0 ? `${heading}\n${table(headings, rows)}` : `${heading} none`;
}

function describeCharacters({ sessions, median, most, total, byVia }: SessionCharacters): string {
  if (byVia.length === 0) return 'none';
  const each = sessions > 0 ? `median ${median}, most ${most}, in ${counted(sessions, 'session')}; ` : '';
  return `${each}${total} in all (${byVia.map(({ via, characters }) => `${via} ${characters}`).join(', ')})`;
}

export function renderProjectUsage(usage: ProjectUsage): string {
  const { mostTold, neverTold, markedWrong, characters, unansweredPrompts } = usage;
  return [
    `${styled('bold', `Characters added to a session, last ${characters.days} days:`)}\n${fields({
      yours: describeCharacters(characters.yours),
      "team's, shared memories only": describeCharacters(characters.team),
    })}`,
    section(
      'Most told',
      ['id', 'told', 'helpful', 'last', 'memory'],
      mostTold.memories.map((it) => [it.id, `${it.timesTold}`, `${it.helpful}`, minuteOf(it.lastToldAt!), titleOf(it)]),
      mostTold.total,
    ),
    section(
      'Never told',
      ['id', 'written', 'memory'],
      neverTold.memories.map((it) => [it.id, minuteOf(it.createdAt), titleOf(it)]),
      neverTold.total,
    ),
    section(
      'Marked wrong',
      ['id', 'told', 'memory', 'mark'],
      markedWrong.memories.map((it) => [it.id, `${it.timesTold}`, truncate(titleOf(it), 60), it.staleReason ?? '']),
      markedWrong.total,
    ),
    section(
      'Your prompts that found nothing',
      ['last', 'times', 'prompt'],
      unansweredPrompts.map(({ lastAt, times, text }) => [minuteOf(lastAt), `${times}`, truncate(text, PROMPT_LENGTH)]),
    ),
  ].join('\n\n');
}

export function renderMemoryUsage(usage: MemoryUsage): string {
  const { timesTold, firstToldAt, lastToldAt, helpful, isHelpfulToYou, recent } = usage;
  const details = fields({
    memory: titleOf(usage),
    told: counted(timesTold, 'time'),
    first: firstToldAt && minuteOf(firstToldAt),
    last: lastToldAt && minuteOf(lastToldAt),
    helpful: `${counted(helpful, 'mark')}${isHelpfulToYou ? ', with yours' : ''}`,
    [usage.mark ?? 'stale']: usage.staleReason,
  });
  const rows = recent.map(({ at, via, actor }) => [minuteOf(at), via, actor]);
  return rows.length > 0 ? `${details}\n\n${table(['time', 'by', 'to'], rows)}` : details;
}

export function renderTellings(tellings: Telling[]): string {
  const rows = tellings.map(({ at, agentSessionId, via, characters, memories }) => [
    minuteOf(at),
    agentSessionId ?? '',
    via,
    `${characters}`,
    memories.map(({ id, form }) => (form && form !== 'whole' ? `${id} (${form})` : id)).join(' '),
  ]);
  return table(['time', 'session', 'by', 'characters', 'memories'], rows);
}

export function renderMarked(mark: Mark, { usage, proposal }: Output<'markMemory'>): string {
  if (proposal) return renderWritten({ status: 'proposed', proposal }, 'Marked');
  const id = oneLine(usage.id);
  if (mark === 'helpful') return `Marked ${styled('cyan', id)} helpful.`;
  return `${styled('cyan', id)} is ${oneLine(usage.staleReason ?? '')}\nIt now sinks in searches, and is told only with that label. To take it back: memory mark ${id} ${usage.mark} --undo`;
}
