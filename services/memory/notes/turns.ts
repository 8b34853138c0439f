import { CONTEXT_HEADING, type TranscriptEntry } from '#contracts';

type Entry = Omit<TranscriptEntry, 'output'>;

/** A turn is a prompt, and all that the agent said and did until the next prompt. */
export interface Turn {
  id: string;
  startedAt: string | null;
  endedAt: string | null;
  prompt: string;
  /** This is the agent's last reply since its last edit, preceded by the one before if that is much longer. */
  conclusion: string;
  lastReply: string;
  /** This is what the agent said just before its first edit, where it usually states the cause and its plan. */
  plan: string;
  edited: string[];
  writtenLines: string[];
  usedTools: boolean;
  /** This is true if a command failed and a later one worked. */
  recovered: boolean;
}

/** Matches an entry of a hook's answer or of a pack, with the lines that are indented under it. */
const MEMORY_ENTRY = /^.*(?:\bm_\w{8,}|^- Commit [\da-f]{8}, ).*(?:\n {2}.*)*/gm;
const MEMORY_BLOCK = new RegExp(`${CONTEXT_HEADING.replaceAll('.', '\\.')}(?:\\n.+)*`, 'g');

/** Groups a transcript's entries by prompt. A subagent's edits count, and its words do not. */
export function turnsOf(entries: Entry[]): Turn[] {
  const groups: Entry[][] = [];
  for (const entry of inOrder(entries)) {
    const isPrompt = entry.kind === 'prompt' && !entry.subagent && withoutPastedMemories(entry.text);
    if (isPrompt) groups.push([entry]);
    else groups.at(-1)?.push(entry);
  }
  return groups.map(turnOf);
}

/** Sorts by time, because a subagent's file or the start of an older session may have been uploaded late. */
function inOrder(entries: Entry[]): Entry[] {
  return entries.every(({ at }) => at) ? entries.toSorted((a, b) => Date.parse(a.at!) - Date.parse(b.at!)) : entries;
}

function turnOf([prompt, ...rest]: Entry[]): Turn {
  const edits = rest.filter(({ kind, outcome }) => kind === 'edit' && outcome === 'ok');
  const commands = rest.filter(({ kind }) => kind === 'command').map(({ outcome }) => outcome);
  const since = rest.findLastIndex((entry) => edits.includes(entry) || entry.kind === 'interruption');
  const [lastReply = '', before = ''] = repliesIn(rest.slice(since + 1)).reverse();
  return {
    id: prompt!.id,
    startedAt: prompt!.at,
    endedAt: rest.at(-1)?.at ?? prompt!.at,
    prompt: withoutPastedMemories(prompt!.text),
    conclusion: before.length > 2 * lastReply.length ? `${before}\n${lastReply}` : lastReply,
    lastReply,
    plan: (edits[0] && repliesIn(rest.slice(0, rest.indexOf(edits[0]))).at(-1)) ?? '',
    edited: edits.flatMap(({ files = [] }) => files),
    writtenLines: edits.flatMap(({ text }) => text.match(/(?<=^\+).*/gm) ?? []),
    usedTools: rest.some(({ kind }) => ['command', 'edit', 'tool'].includes(kind)),
    recovered: commands.includes('failed') && commands.lastIndexOf('ok') > commands.indexOf('failed'),
  };
}

function repliesIn(entries: Entry[]): string[] {
  const replies = entries.filter(({ kind, subagent }) => kind === 'message' && !subagent);
  return replies.map(({ text }) => withoutPastedMemories(text)).filter(Boolean);
}

/** Removes memories that the user or the agent pasted, so that they are not stored again as new words. */
function withoutPastedMemories(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(MEMORY_BLOCK, '').replace(MEMORY_ENTRY, '').trim();
}
