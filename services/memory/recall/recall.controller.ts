import { Controller } from '@nestjs/common';
import type { CallContext, Input, Output, ProjectContext, SearchInput, SearchReply, Warning } from '#contracts';
import { redactSecrets } from '#contracts/secrets';
import { Handles } from '#platform/bus/handles';
import { ActivityLog } from '../activity/activity-log.ts';
import { Projects } from '../projects/projects.ts';
import { Search } from '../search/search.ts';
import { INSUFFICIENT_ANSWER, quotedAnswer } from './answer.ts';
import { ModelWriting, type Writing } from './model-writing.ts';
import { pack, type Pack } from './pack.ts';
import { distinctEvidence } from './selection.ts';

const CONSIDERED = 10;
const LEAST_SHARE_OF_BEST = 0.5;

@Controller()
export class RecallController {
  constructor(
    private readonly search: Search,
    private readonly projects: Projects,
    private readonly writing: ModelWriting,
    private readonly activity: ActivityLog,
  ) {}

  @Handles('search')
  searchProject(input: Input<'search'>, context: ProjectContext): Promise<SearchReply> {
    return this.recall('search', input, context);
  }

  @Handles('searchProjects')
  async searchProjects(
    { projects: slugs, ...input }: Input<'searchProjects'>,
    { caller }: CallContext,
  ): Promise<SearchReply> {
    const projects = await this.projects.readable(caller, slugs);
    const userModel = input.includeUserModel ? await this.projects.userModelIds(caller) : [];
    return this.search.run(input, [...projects.map(({ id }) => id), ...userModel]);
  }

  @Handles('suggestMemories')
  async suggest(
    { query, limit }: Input<'suggestMemories'>,
    context: ProjectContext,
  ): Promise<Output<'suggestMemories'>> {
    const input = {
      query: redactSecrets(query).text,
      limit: CONSIDERED,
      mode: 'hybrid',
      includeUserModel: true,
      explain: false,
    } as const;
    const reply = await this.recall('suggest', input, context, { unasked: true });
    return { results: distinctEvidence(reply.results, LEAST_SHARE_OF_BEST).slice(0, limit) };
  }

  @Handles('packContext')
  async packContext(
    { budget, llm, ...input }: Input<'packContext'>,
    context: ProjectContext,
  ): Promise<Output<'packContext'>> {
    const { results, insufficientEvidence, warnings } = await this.recall(
      'context',
      { ...input, explain: false },
      context,
    );
    if (insufficientEvidence) return { text: '', memoryIds: [], method: 'extractive', insufficientEvidence, warnings };
    const written = llm
      ? await this.writing.compress({ projectId: context.project.id, query: input.query, results }, budget)
      : undefined;
    const outcome = orFallback(written, () => pack(results, budget), warnings);
    if (!outcome.text)
      outcome.warnings.push({
        code: 'budget_too_small',
        message: `No memory fits in ${budget} characters. Raise the budget.`,
      });
    return { ...outcome, insufficientEvidence };
  }

  @Handles('answerQuestion')
  async answer({ llm, ...input }: Input<'answerQuestion'>, context: ProjectContext): Promise<Output<'answerQuestion'>> {
    const { results, insufficientEvidence, warnings } = await this.recall(
      'query',
      { ...input, limit: CONSIDERED, explain: false },
      context,
    );
    if (insufficientEvidence)
      return { answer: INSUFFICIENT_ANSWER, citations: [], method: 'extractive', insufficientEvidence, warnings };
    const written = llm
      ? await this.writing.answer({ projectId: context.project.id, query: input.query, results })
      : undefined;
    const { text, memoryIds, ...outcome } = orFallback(written, () => quotedAnswer(results), warnings);
    const citations = results
      .filter(({ id }) => memoryIds.includes(id))
      .map(({ id, project, summary, sources }) => ({ memoryId: id, project, summary, sources }));
    return { answer: text, citations, insufficientEvidence: citations.length === 0, ...outcome };
  }

  private async recall(
    kind: string,
    input: SearchInput,
    context: ProjectContext,
    { unasked = false } = {},
  ): Promise<SearchReply> {
    const startedAt = new Date().toISOString();
    const userModel = input.includeUserModel ? await this.projects.userModelIds(context.caller) : [];
    const reply = await this.search.run(input, [...new Set([context.project.id, ...userModel])], {
      onlyStrong: unasked,
    });
    // What a person typed to their agent is not for the team's log.
    if (!unasked || reply.results.length > 0)
      this.activity.recordRecall(kind, unasked ? null : input.query, reply, context, startedAt);
    return reply;
  }
}

/** What the language model wrote, if it was asked and succeeded; otherwise the plain result, and why. */
function orFallback(
  written: Writing | undefined,
  plain: () => Pack,
  warnings: Warning[],
): Pack & { method: 'llm' | 'extractive'; warnings: Warning[] } {
  if (written && !('failure' in written)) return { ...written, method: 'llm', warnings };
  const fallback = written
    ? [{ code: 'llm_fallback', message: `Fell back to the plain result: ${written.failure}.` }]
    : [];
  return { ...plain(), method: 'extractive', warnings: [...warnings, ...fallback] };
}
