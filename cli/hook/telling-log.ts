import { hostname } from 'node:os';
import type { HookOccasion, TellingReport } from '#contracts';
import { messageOf } from '#contracts/errors';
import { CONTEXT_HEADING } from '#contracts/vocabulary';
import type { Line, Section } from '../agents/context.ts';
import { enqueue } from '../queue/queue.ts';
import { sendTelling } from '../queue/tellings.ts';
import { timeUsed } from './deadline.ts';
import type { HookEvent } from './event.ts';
import type { AgentServer } from './server.ts';
import type { Worktree } from './worktrees.ts';

/** The agent waits for the hook to end, so a report that takes longer than this is left to the queue. */
const TIMEOUT_MS = 250;

interface Origin {
  worktree: Worktree;
  via: HookOccasion;
}

/** Records each line that a hook tells its agent, and sends one report for each project and occasion. */
export class TellingLog {
  private readonly origins = new Map<Section, Origin>();
  private readonly reports = new Map<string, { worktree: Worktree; telling: TellingReport }>();

  constructor(
    private readonly event: HookEvent,
    private readonly server: AgentServer,
  ) {}

  /** Records where these sections come from, and returns them. */
  from(worktree: Worktree, via: HookOccasion, ...sections: Section[]): Section[] {
    for (const section of sections) this.origins.set(section, { worktree, via });
    return sections;
  }

  add({ section, entry, form, length, characters }: Line): void {
    const { worktree, via } = this.origins.get(section)!;
    const key = `${via} ${worktree.project}`;
    const { telling } = this.reports.get(key) ?? { telling: this.newTelling(via) };
    this.reports.set(key, { worktree, telling });
    telling.characters += characters;
    if (entry.memory) telling.memories.push({ ...entry.memory, form, characters: length });
  }

  /** This ends by the hook's deadline and never throws. The server ignores a report that arrives twice. */
  async report(isServerAnswering: boolean): Promise<void> {
    if (this.reports.size === 0) return;
    const late = Promise.race([timeUsed(1), new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS))]);
    const deliver = async ({ project, place }: Worktree, telling: TellingReport): Promise<void> => {
      const send = (): Promise<boolean> =>
        this.server.ask((client) => sendTelling(client, project, telling)).then(() => true);
      if (isServerAnswering && (await Promise.race([send().catch(() => false), late.then(() => false)]))) return;
      const { agentCli, folder, sessionId } = this.event;
      place ??= { repository: '', hostname: hostname(), worktreePath: folder, agentSessionId: sessionId };
      enqueue({ kind: 'telling', at: telling.at!, project, place, agentCli, telling });
    };
    await Promise.all([...this.reports.values()].map(({ worktree, telling }) => deliver(worktree, telling))).catch(
      (error: unknown) => process.stderr.write(`memory hook: ${messageOf(error)}\n`),
    );
  }

  private newTelling(via: HookOccasion): TellingReport {
    const number = this.reports.size;
    return {
      id: `${performance.timeOrigin}-${process.pid}-${number}`,
      at: new Date().toISOString(),
      agentSessionId: this.event.sessionId,
      via,
      characters: number === 0 ? CONTEXT_HEADING.length : 0,
      memories: [],
    };
  }
}
