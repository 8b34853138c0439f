import type { Proposal, ProposalAction } from '#contracts';
import { citeSource, describeActor } from '#contracts/citation';
import { fieldsSetBy } from '#contracts/proposed-fields';
import { PRIVATE_PROPOSAL } from '#contracts/vocabulary';
import { minuteOf, oneLine, plain, styled } from './terminal.ts';

export function describeAction(action: ProposalAction): string {
  switch (action.type) {
    case 'add':
      return `add${action.supersedes?.length ? `, and retire ${action.supersedes.join(', ')}` : ''}: ${action.memory.text}`;
    case 'update':
      return `update ${action.memoryId}${action.changes.text ? `: ${action.changes.text}` : ''}`;
    case 'deprecate':
      return action.supersededBy
        ? `replace ${action.memoryId} by ${action.supersededBy}`
        : `deprecate ${action.memoryId}`;
    case 'merge':
      return `merge ${action.mergeIds.join(', ')} into ${action.keepId}${action.text ? `: ${action.text}` : ''}`;
    case 'link':
      return `record that ${action.relation.fromId} ${action.relation.type} ${action.relation.toId}`;
  }
}

/** Describes what an action changes besides the text. */
export function describeFields(action: ProposalAction): string[] {
  const content = action.type === 'add' ? action.memory : action.type === 'update' ? action.changes : {};
  const lines = fieldsSetBy(content).map(([field, value]) => `${field}: ${value}`);
  if (action.type === 'merge')
    lines.push(`${action.keepId} gains their tags, sources and links, and the highest importance among them.`);
  if (action.type === 'update' ? action.changes.text : action.type === 'merge' && action.text)
    lines.push('A new text drops the summary and the stale mark of the old one.');
  return lines;
}

/** Nothing is shortened, since the reviewer approves the whole proposal. */
export function renderProposal({
  id,
  status,
  action,
  reason,
  evidence,
  author,
  edits,
  reviewer,
  note,
  privateTo,
  createdAt,
}: Proposal): string {
  const cited = evidence.map(
    ({ memoryId, quote, source }) => `- ${[memoryId, source && citeSource(source), quote].filter(Boolean).join(': ')}`,
  );
  const edited = edits.map(({ by, at }) => `edited by ${describeActor(by)} at ${minuteOf(at)}`);
  const decision = reviewer ? [`${status} by ${describeActor(reviewer)}${note ? `: ${note}` : ''}`] : [];
  const privacy = privateTo ? [PRIVATE_PROPOSAL] : [];
  return [
    `${styled('cyan', id)}  ${styled('bold', status)}  ${styled('dim', `${minuteOf(createdAt)} by ${oneLine(describeActor(author))}`)}`,
    plain(describeAction(action)).replace(/^/gm, '  '),
    ...describeFields(action).map((line) => `  ${oneLine(line)}`),
    ...[reason, ...cited, ...edited, ...decision, ...privacy].map((line) => `  ${styled('dim', oneLine(line))}`),
    ...evidence.flatMap(({ diff }) => (diff ? plain(diff).split('\n').map(diffLine) : [])),
  ].join('\n');
}

function diffLine(line: string): string {
  return `    ${styled(line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim', line)}`;
}
