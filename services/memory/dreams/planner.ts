import { Injectable } from '@nestjs/common';
import {
  ProblemError,
  UNKNOWN_PROJECT_ID,
  type Dream,
  type DreamEstimate,
  type ErrorCode,
  type Input,
  type ProjectContext,
  type ProjectIdentity,
} from '#contracts';
import { Database, type Sql } from '#platform/database/database';
import { newId } from '#platform/ids';
import { estimateTokens, LanguageModel } from '#platform/language-model';
import type { VersionRow } from '../memories/version-table.ts';
import { contentHash } from '../memories/version.ts';
import { Writes } from '../memories/writes.ts';
import { PairFinder, type FoundPair } from '../pairs/pair-finder.ts';
import { Projects } from '../projects/projects.ts';
import { dreamById, insertDream, requireRoom, type Plan } from './dream-table.ts';
import { exactDuplicates } from './exact-duplicates.ts';
import { PriorDecisions } from './prior-decisions.ts';
import { candidateFor, chooseSteps, type Candidate } from './steps.ts';
import { questionAbout, synthesesIn } from './synthesis.ts';
import { moveWindow, nextWindow } from './window.ts';

const MIN_MEMORIES_FOR_MODEL = 2;

type Suggestions = Pick<Plan, 'model' | 'tokens' | 'discarded'> & { candidates: Candidate[] };
const NO_SUGGESTIONS: Suggestions = { model: null, tokens: 0, discarded: 0, candidates: [] };

/** Makes a plan from exact duplicates, then the model's replacements, then the pair finder's findings. */
@Injectable()
export class DreamPlanner {
  constructor(
    private readonly database: Database,
    private readonly finder: PairFinder,
    private readonly model: LanguageModel,
    private readonly projects: Projects,
    private readonly writes: Writes,
  ) {}

  async estimate(project: ProjectIdentity): Promise<DreamEstimate> {
    const { memories, tooLong, bytes } = await nextWindow(this.database, project.id);
    const { model = null } = this.model.feature();
    return {
      project: project.slug,
      activeMemories: (await this.projects.byId(project.id))?.activeMemories ?? 0,
      memories: memories.length,
      tooLong,
      bytes,
      model,
      mostTokens: this.canAskAbout(memories) ? estimateTokens(questionAbout(project.id, memories)) : 0,
    };
  }

  async plan({ llm, mostTokens }: Input<'planDream'>, context: ProjectContext): Promise<Dream> {
    const { project } = context;
    if (project.id === UNKNOWN_PROJECT_ID)
      throw new ProblemError('not_found', `Project ${project.slug} has no memories yet. Add some, or check the name.`);
    await requireRoom(this.database, project);
    const purgedAt = await lastPurge(this.database, project.id);
    const { memories, after, through } = await nextWindow(this.database, project.id);
    const copies = await exactDuplicates(this.database, project.id, memories.map(contentHash));
    const pairs = await this.finder.pairsOf(memories);
    const { candidates, ...spent } =
      llm && this.canAskAbout(memories) ? await this.askModel(project, memories, pairs, mostTokens) : NO_SUGGESTIONS;

    const conflictsLast = pairs.toSorted(
      (a, b) => Number(a.kind === 'contradiction') - Number(b.kind === 'contradiction'),
    );
    const found = [...copies, ...candidates, ...conflictsLast.map(candidateFor)];
    const concerned = found.flatMap((candidate) => candidate.memories);
    const priorDecisions = await PriorDecisions.about(this.database, project.id, concerned);
    const chosen = chooseSteps(found.filter((candidate) => priorDecisions.allow(candidate)));

    return this.writes.run(context, async ({ sql, actor, pendingEvents }) => {
      if ((await lastPurge(sql, project.id)) !== purgedAt)
        throw new ProblemError('conflict', 'Something was purged while the plan was being made. Dream again.');
      await requireRoom(sql, project);
      const id = newId('d');
      await insertDream(sql, project.id, id, { ...chosen, ...spent, examined: memories.length, author: actor }, after);
      await moveWindow(sql, project.id, through);
      pendingEvents.push({ type: 'dream.planned', memoryIds: [], dreamId: id });
      return (await dreamById(sql, project, id)).dream;
    });
  }

  private canAskAbout(memories: VersionRow[]): boolean {
    return this.model.feature().available && memories.length >= MIN_MEMORIES_FOR_MODEL;
  }

  private async askModel(
    project: ProjectIdentity,
    memories: VersionRow[],
    pairs: FoundPair[],
    mostTokens = Infinity,
  ): Promise<Suggestions> {
    const question = questionAbout(project.id, memories);
    if (estimateTokens(question) > mostTokens)
      throw new ProblemError(
        'conflict',
        `This dream may cost more than the ${mostTokens} tokens that were agreed to, so nothing was sent. Get a new estimate.`,
      );
    const noPlan = (code: ErrorCode, cause: string): ProblemError =>
      new ProblemError(code, `No plan was made: ${cause}. Dream again, with or without the model.`);
    const reply = await this.model.complete(question);
    if ('failure' in reply) throw noPlan(reply.code, reply.failure);
    const read = synthesesIn(reply.text, memories, pairs);
    if ('refusal' in read)
      throw noPlan('model_reply_invalid', `the language model's reply was refused (${read.refusal})`);
    return { ...read, model: this.model.feature().model ?? null, tokens: reply.tokens };
  }
}

/** The time is read as text, because a Date would drop the microseconds by which two purges may differ. */
async function lastPurge(sql: Sql, projectId: number): Promise<string | undefined> {
  const rows = await sql.query<{ at: string }>('SELECT purged_at::text AS at FROM memory.projects WHERE id = $1', [
    projectId,
  ]);
  return rows[0]?.at;
}
