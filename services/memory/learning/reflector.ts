import { Injectable } from '@nestjs/common';
import {
  ProblemError,
  REFLECTION_LIMITS as MAX_COUNT,
  USER_MODEL,
  type Actor,
  type Caller,
  type Output,
  type ProjectIdentity,
  type Refusal,
  type TranscriptEntry,
} from '#contracts';
import { LanguageModel } from '#platform/language-model';
import { Writes } from '../memories/writes.ts';
import { Projects } from '../projects/projects.ts';
import { exactLessons } from './extract.ts';
import { evidenceFor, inferredLessons, questionOn, type Item } from './inference.ts';
import { refusalOf, type Lesson } from './lesson.ts';
import { stage, wordingOf } from './staging.ts';

const TOKENS = { ofAnswer: 700, ofCall: 12_500 };

export interface Reflection {
  project: ProjectIdentity;
  /** This is the session's owner. Personal lessons are kept only if this caller can open their user model. */
  owner: Caller;
  actor: Actor;
  session: string;
  entries: TranscriptEntry[];
  usesModel: boolean;
  promotes: boolean;
}

/** Turns a session's entries into proposals. If the model fails, it throws before anything is written. */
@Injectable()
export class Reflector {
  constructor(
    private readonly model: LanguageModel,
    private readonly projects: Projects,
    private readonly writes: Writes,
  ) {}

  async reflect(reflection: Reflection): Promise<Output<'reflect'>> {
    const { project, owner, actor, session } = reflection;
    const entries = reflection.entries.filter(({ subagent }) => !subagent);
    const exact = entries.length > MAX_COUNT.entries ? undefined : exactLessons(entries);
    const said = exact?.filter(({ kind }) => kind !== 'recovery') ?? [];
    if (!exact || new Set(said.map(wordingOf)).size > MAX_COUNT.requests)
      return {
        proposals: [],
        abstained: 'mandatory_span_exceeds_bounds',
        known: 0,
        refused: [],
        model: null,
        tokens: 0,
      };

    // Prompts that already yielded an exact lesson are hidden from the model, so that it cannot reword one that was
    // filed or refused.
    const taken = new Set(said.map(({ citations }) => citations[0]!.entry.id));
    const asks = reflection.usesModel && this.model.feature().available;
    const items = asks ? evidenceFor(entries.filter(({ id }) => !taken.has(id))) : [];
    const hasEvidence = items.some(({ from }) => from !== 'agent');
    const { inferred, tokens } = hasEvidence ? await this.infer(project.id, items) : { inferred: [], tokens: 0 };

    const lessons = new Map<string, Lesson>();
    const refused: Output<'reflect'>['refused'] = [];
    const consider = (lesson: Lesson, objection?: Refusal): void => {
      const reason = refusalOf(lesson) ?? objection ?? (lesson.isPersonal && !owner.userModel ? 'private' : undefined);
      if (reason) refused.push({ line: lesson.citations[0]!.entry.line, reason });
      else if (!lessons.has(wordingOf(lesson)) || lesson.kind === 'request') lessons.set(wordingOf(lesson), lesson);
    };
    for (const lesson of [...said, ...exact.filter(({ kind }) => kind === 'recovery').slice(-MAX_COUNT.others)])
      consider(lesson);
    for (const { lesson, isSupported } of inferred) consider(lesson, isSupported ? undefined : 'unsupported');

    const proposals = [];
    for (const isPersonal of [false, true]) {
      const own = [...lessons.values()].filter((lesson) => lesson.isPersonal === isPersonal);
      if (own.length === 0) continue;
      const store = isPersonal ? await this.projects.resolve(USER_MODEL, owner, true) : project;
      // A project that reviews agents' writes gets no automatic approval, because an agent's token uploaded these
      // prompts.
      const promotes = reflection.promotes && !store.reviewAgentWrites;
      proposals.push(
        ...(await this.writes.runAs(actor, store, (writer) =>
          stage(writer, own, { session, owner: owner.person, promotes }),
        )),
      );
    }
    return {
      proposals,
      abstained: proposals.length > 0 ? null : 'no_eligible_evidence',
      known: lessons.size - proposals.length,
      refused,
      tokens,
      model: (hasEvidence && this.model.feature().model) || null,
    };
  }

  private async infer(projectId: number, items: Item[]) {
    const reply = await this.model.complete({
      ...questionOn(items),
      projectId,
      feature: 'reflection',
      maxTokens: TOKENS.ofAnswer,
      mostTokens: TOKENS.ofCall,
    });
    const failure = (cause: string): string =>
      `Nothing was staged: ${cause}. Try again, or add --no-llm to do without it.`;
    if ('failure' in reply) throw new ProblemError(reply.code, failure(reply.failure));
    const inferred = inferredLessons(reply.text, items);
    if (!inferred)
      throw new ProblemError(
        'model_reply_invalid',
        failure("the language model's reply was malformed, or cited evidence that is not there"),
      );
    return { inferred, tokens: reply.tokens };
  }
}
