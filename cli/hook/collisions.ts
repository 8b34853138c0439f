import type { Coworker, LineRange } from '#contracts';
import { describeCoworker } from '#contracts/workspaces';
import type { Entry } from '../agents/context.ts';
import { rangesOverlap } from './edited-lines.ts';
import type { SessionState } from './session-state.ts';

/** One coworker's change to one file. */
export interface Collision extends Entry {
  id: string;
  path: string;
  ranges: LineRange[];
  isStale: boolean;
}

export function collisionsWith(coworkers: Coworker[]): Collision[] {
  return coworkers.flatMap((coworker) =>
    coworker.files.map((file) => {
      const [id, ranges] = [`${coworker.id} ${file.path}`, file.ranges ?? []];
      const text = describeCoworker({ ...coworker, files: [file], fileCount: 1 });
      // The warning has its own key, so that it is told even if the briefing used the same words.
      return {
        id,
        text,
        path: file.path,
        ranges,
        isStale: coworker.stale,
        key: `warning ${id} ${JSON.stringify(ranges)}`,
      };
    }),
  );
}

export function noteWarned(state: SessionState, collisions: Collision[]): void {
  for (const { id, ranges } of collisions)
    if (state.get(`warned ${id}`) !== JSON.stringify(ranges)) state.set(`warned ${id}`, JSON.stringify(ranges));
}

/**
 * An agent sees a hook's text only with the edit's result, which is too late. So an edit of lines that a coworker is
 * changing is blocked, unless a warning has named them. It is blocked once for each coworker and file, so a retry
 * succeeds.
 */
export function reasonToStop(
  state: SessionState,
  collisions: Collision[],
  linesOf: (path: string) => LineRange[],
): string | undefined {
  const unwarned = collisions.filter(({ id, path, ranges, isStale }) => {
    const lines = ranges.length > 0 && !isStale ? linesOf(path) : [];
    const warned = JSON.parse(state.get(`warned ${id}`) ?? '[]') as LineRange[];
    return rangesOverlap(lines, ranges) && !rangesOverlap(lines, warned) && state.claim(`stopped ${id}`);
  });
  if (unwarned.length === 0) return undefined;
  return [
    "The team's memory stopped this edit once, because another agent is changing the same lines:",
    ...unwarned.map(({ text }) => `- ${text}`),
    'The same edit goes through if it is made again.',
  ].join('\n');
}
