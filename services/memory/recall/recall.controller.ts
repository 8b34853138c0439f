import { Controller } from '@nestjs/common';
import {
  withLaterNotes,
  type CallContext,
  type Input,
  type Output,
  type ProjectContext,
  type SearchInput,
  type SearchReply,
  type Warning,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { ActivityLog } from '../activity/activity-log.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { Projects } from '../projects/projects.ts';
import { Search } from '../search/search.ts';
import { searchForAnswer } from './answer-search.ts';
import { INSUFFICIENT_ANSWER, quotedAnswer } from './answer.ts';
import { ModelWriting, type ModelOutput } from './model-writing.ts';
import { pack, type Pack } from './pack.ts';
import { subsectionsOf } from './subsections.ts';

const CONSIDERED = 10;

@Controller()
export class RecallController {
  constructor(
    private readonly search: Search,
    private readonly projects: Projects,
    private readonly writing: ModelWriting,
    private readonly activity: ActivityLog,
    private readonly notes: NoteStores,
    private readonly database: Database,
  ) {}

  @Handles('search')
  async searchProject(input: Input<'search'>, context: ProjectContext): Promise<SearchReply> {
    const { log, ...reply } = await this.recall('search', input, context);
    log();
    return reply;
  }

  @Handles('searchProjects')
  async searchProjects(
    { projects: slugs, ...input }: Input<'searchProjects'>,
    { caller }: CallContext,
  ): Promise<SearchReply> {
    const projects = await this.projects.readable(caller, slugs);
    const ids = projects.map(({ id }) => id);
    return this.search.run(input, await this.withPrivate(ids, input, { caller }));
  }

  @Handles('packContext')
  async packContext(
    { budget, llm, ...input }: Input<'packContext'>,
    context: ProjectContext,
  ): Promise<Output<'packContext'>> {
    const { results, insufficientEvidence, warnings, log } = await this.recall(
      'context',
      { ...input, explain: false },
      context,
    );
    if (insufficientEvidence) return { text: '', memoryIds: [], method: 'extractive', insufficientEvidence, warnings };
    const written = llm
      ? await this.writing.compress({ projectId: context.project.id, query: input.query, results }, budget)
      : undefined;
    const outcome = orFallback(written, () => pack(results, budget), warnings);
    log(outcome.memoryIds);
    if (!outcome.text)
      outcome.warnings.push({
        code: 'budget_too_small',
        message: `No memory fits in ${budget} characters. Raise the budget.`,
      });
    return { ...outcome, insufficientEvidence };
  }

  @Handles('answerQuestion')
  async answer({ llm, ...input }: Input<'answerQuestion'>, context: ProjectContext): Promise<Output<'answerQuestion'>> {
    const { id: projectId, slug } = context.project;
    const { results, chosen, support, insufficientEvidence, warnings, log } = await this.recall(
      'query',
      { ...input, limit: CONSIDERED, explain: false },
      context,
      (asked, projectIds) => searchForAnswer(this.search, asked, projectIds, slug),
    );
    if (insufficientEvidence) {
      const declined = { answer: INSUFFICIENT_ANSWER, citations: [], weakEvidence: false };
      return { ...declined, method: 'extractive', insufficientEvidence, warnings };
    }
    const subsections = support > 0 ? await subsectionsOf(this.database, projectId, chosen[0]!) : [];
    const evidence = [...new Set([...chosen.slice(0, 1), ...subsections, ...results])];
    const written = llm ? await this.writing.answer({ projectId, query: input.query, results: evidence }) : undefined;
    const plain = () => quotedAnswer(chosen, subsections, support === 0);
    const { text, memoryIds, ...outcome } = orFallback(written, plain, warnings);
    log(memoryIds);
    const all = withLaterNotes(evidence);
    const citations = memoryIds
      .flatMap((cited) => all.find(({ id }) => id === cited) ?? [])
      .map(({ id, project, summary, sources }) => ({ memoryId: id, project, summary, sources }));
    // A language model's answer is never marked as weak, since the model declines if the evidence does not answer.
    const weakEvidence = support === 0 && outcome.method === 'extractive';
    return { answer: text, citations, weakEvidence, insufficientEvidence: citations.length === 0, ...outcome };
  }

  /**
   * Runs a search, and returns a `log` function that takes the ids which the caller was shown. A reply with
   * insufficient evidence is logged at once.
   */
  private async recall<Reply extends SearchReply = SearchReply>(
    kind: string,
    input: SearchInput,
    context: ProjectContext,
    search = (asked: SearchInput, projectIds: number[]) => this.search.run(asked, projectIds) as Promise<Reply>,
  ) {
    const startedAt = new Date().toISOString();
    const reply = await search(input, await this.withPrivate([context.project.id], input, context));
    const log = (givenIds?: string[]): void =>
      this.activity.recordRecall(kind, input.query, reply, context, startedAt, givenIds);
    if (reply.insufficientEvidence) log();
    return { ...reply, log: reply.insufficientEvidence ? () => undefined : log };
  }

  /** Adds the caller's user model and stores of notes to the project ids, if the request asks for them. */
  private async withPrivate(projectIds: number[], input: SearchInput, { caller }: CallContext): Promise<number[]> {
    const [userModel, stores] = await Promise.all([
      input.includeUserModel ? this.projects.userModelIds(caller) : [],
      input.includeNotes ? this.notes.ownIn(caller, projectIds) : [],
    ]);
    return [...new Set([...projectIds, ...userModel, ...stores.map(({ id }) => id)])];
  }
}

/**
 * Returns what the language model wrote, if it was asked and succeeded. Otherwise it returns the plain result, with a
 * warning if the model failed.
 */
function orFallback(
  written: ModelOutput | undefined,
  plain: () => Pack,
  warnings: Warning[],
): Pack & { method: 'llm' | 'extractive'; warnings: Warning[] } {
  if (written && !('failure' in written)) return { ...written, method: 'llm', warnings };
  const fallback = written
    ? [{ code: 'llm_fallback', message: `Fell back to the plain result: ${written.failure}.` }]
    : [];
  return { ...plain(), method: 'extractive', warnings: [...warnings, ...fallback] };
}
