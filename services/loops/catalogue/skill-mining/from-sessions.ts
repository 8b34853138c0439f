import { extname } from 'node:path/posix';
import type { Source } from '#contracts';
import { commandsIn, recoveriesIn, skillOf, validates, type Recovery, type Step } from '#contracts/commands';
import { asCode } from '#contracts/markdown';
import { routineOf } from '#contracts/skill';
import { MAX_SOURCES, type Recipe } from './recipe.ts';

const LONGEST_ROUTINE = 5;
const MIN_SESSIONS = 2;

export interface Recorded {
  id: string;
  entries: Step[];
}

interface Routine {
  commands: string[];
  /** For each session that ran it, the kinds of file that had been edited before. */
  sessions: Map<string, Set<string>>;
}

const sourcesOf = (sessionIds: Iterable<string>): Source[] =>
  [...new Set(sessionIds)].slice(0, MAX_SOURCES).map((id) => ({ kind: 'note', note: `Agent session ${id}` }));

/** Commands that several sessions ran one after another, with success and with no edit between. */
export function routinesIn(sessions: Recorded[]): Recipe[] {
  const found = new Map<string, Routine>();
  for (const { id, entries } of sessions) {
    const edited = new Set<string>();
    let streak: string[] = [];
    for (const { kind, text, outcome, files = [] } of entries) {
      const commands = kind === 'command' ? commandsIn(text) : [];
      if (kind === 'edit') for (const file of files) edited.add(extname(file));
      if (kind === 'edit' || (commands.length > 0 && outcome !== 'ok')) streak = [];
      for (const command of outcome === 'ok' ? commands : []) {
        streak = [...streak.slice(streak.indexOf(command) + 1), command].slice(-LONGEST_ROUTINE);
        for (let start = 0; start < streak.length - 1; start++) {
          const key = streak.slice(start).join('\n');
          if (!found.has(key)) found.set(key, { commands: streak.slice(start), sessions: new Map() });
          found.get(key)!.sessions.set(id, new Set(edited));
        }
      }
    }
  }
  const weight = ({ commands, sessions }: Routine): number => commands.length * sessions.size;
  const repeated = [...found.values()].filter(({ sessions }) => sessions.size >= MIN_SESSIONS);
  const kept: Routine[] = [];
  for (const routine of repeated.sort((a, b) => weight(b) - weight(a))) {
    const isKnown = (command: string): boolean => kept.some(({ commands }) => commands.includes(command));
    if (routine.commands.filter(isKnown).length * 2 < routine.commands.length) kept.push(routine);
  }
  return kept.map((routine) => asRecipe(routine, sessions.length));
}

function asRecipe({ commands, sessions }: Routine, of: number): Recipe {
  const edits = [...sessions.values()];
  const kinds = [...edits[0]!].filter((kind) => kind && edits.every((edited) => edited.has(kind)));
  const isAfterEdits = edits.every(({ size }) => size > 0);
  const what = kinds.length > 0 ? `${kinds.map((kind) => asCode(`*${kind}`)).join(' or ')} files` : 'files';
  const checks = commands.filter(validates);
  const isCheck = isAfterEdits && checks.length > 0;
  return {
    ...routineOf(commands),
    kind: 'routine',
    key: commands.toSorted().join('\n'),
    sources: sourcesOf(sessions.keys()),
    ...(isCheck && { title: `Check a change with ${checks.map(asCode).join(' and ')}` }),
    ...(isAfterEdits && { conditions: `After editing ${what}, before calling the work done.` }),
    support: `${sessions.size} of ${of} sessions ran these commands in this order.`,
  };
}

/** Finds failures that other commands fixed. One that an edit fixed was a passing bug, and is no recipe. */
export function recoveriesAmong(sessions: Recorded[]): Recipe[] {
  const found = new Map<string, { recovery: Recovery; sessionIds: string[] }>();
  for (const { id, entries } of sessions) {
    for (const recovery of recoveriesIn(entries).filter(({ remedy }) => remedy.kind !== 'edit')) {
      const key = [recovery.command, ...recovery.remedy.items].join('\n');
      found.set(key, { recovery, sessionIds: [...(found.get(key)?.sessionIds ?? []), id] });
    }
  }
  return [...found]
    .sort(([, a], [, b]) => b.sessionIds.length - a.sessionIds.length)
    .map(([key, { recovery, sessionIds }]): Recipe => {
      return {
        ...skillOf(recovery),
        kind: 'recovery',
        key,
        sources: sourcesOf(sessionIds),
        support: `It failed and then worked in ${sessionIds.length === 1 ? 'one session' : `${sessionIds.length} sessions`}, with no edit between.`,
      };
    });
}
