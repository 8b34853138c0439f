import { Injectable } from '@nestjs/common';
import {
  actorOf,
  asItemError,
  isMirror,
  needsReview,
  parseInput,
  ProblemError,
  UNKNOWN_PROJECT_ID,
  type Actor,
  type Problem,
  type ProjectContext,
  type ProjectIdentity,
} from '#contracts';
import type { z } from 'zod';
import { Outbox } from '#platform/bus/outbox';
import { Database, type Transaction } from '#platform/database/database';
import { Serial } from '#platform/serial';
import { recordChange } from '../activity/activity-table.ts';
import { Jobs } from '../index/jobs.ts';
import { lockProject } from '../projects/project-table.ts';
import { outdateFindings } from '../proposals/proposal-table.ts';
import type { Content } from '../purge/purged-content.ts';
import { ProjectWriter } from './project-writer.ts';
import { redact } from './redact.ts';

/** A request with more items than this counts as a bulk load. */
export const INTERACTIVE_ITEMS = 20;
/** A large request commits in slices, so that it never holds the project, or embedded mode's connection, for long. */
const SLICE = { items: 100, characters: 200_000 };

export interface Item<Value> {
  index: number;
  value: Value;
  redactions: number;
}

/**
 * Every change to a project goes through this class. Writes to one project take turns, so what a write has checked
 * stays true until it commits.
 */
@Injectable()
export class Writes {
  /**
   * Writes queue for their project here. If they waited for its lock in Postgres, they would take every connection from
   * searches.
   */
  private readonly turns = new Map<number, Serial>();

  constructor(
    private readonly database: Database,
    private readonly outbox: Outbox,
    private readonly jobs: Jobs,
  ) {}

  run<Result>(
    { caller, project }: ProjectContext,
    work: (writer: ProjectWriter) => Promise<Result>,
    bulk = false,
  ): Promise<Result> {
    return this.runAs(actorOf(caller), project, work, bulk);
  }

  runAs<Result>(
    actor: Actor,
    project: ProjectIdentity,
    work: (writer: ProjectWriter) => Promise<Result>,
    bulk = false,
  ): Promise<Result> {
    const turns = this.turns.get(project.id) ?? new Serial();
    this.turns.set(project.id, turns);
    return turns.run(() => this.database.transaction((sql) => this.write(sql, actor, project, work, bulk)));
  }

  /** Changes a project and one person's notes in it together, so that a note is never in both or in neither. */
  runWithNotes<Result>(
    actor: Actor,
    project: ProjectIdentity,
    store: ProjectIdentity,
    work: (shared: ProjectWriter, own: ProjectWriter) => Promise<Result>,
  ): Promise<Result> {
    // Notes are written as a bulk load, so that the pair finder files no proposal that would reveal them.
    return this.runAs(actor, project, (shared) =>
      this.write(shared.sql, actor, store, (own) => work(shared, own), true),
    );
  }

  private async write<Result>(
    sql: Transaction,
    actor: Actor,
    project: ProjectIdentity,
    work: (writer: ProjectWriter) => Promise<Result>,
    bulk: boolean,
  ): Promise<Result> {
    const locked = await lockProject(sql, project.id);
    if (!locked && project.id !== UNKNOWN_PROJECT_ID) {
      throw new ProblemError(
        'not_found',
        `Project ${project.slug} has just been deleted, so nothing was written. Name another project.`,
      );
    }
    const writer = new ProjectWriter(sql, project, actor, bulk);
    const result = await work(writer);
    await outdateFindings(
      sql,
      project.id,
      writer.effects.versions.flatMap(({ id, before }) => (before === null ? [] : id)),
    );
    // Session notes are private, so their changes produce no event and no log entry.
    for (const event of locked?.holdsNotes ? [] : writer.pendingEvents) {
      await this.outbox.add(sql, { ...event, projectId: project.id, project: writer.project.slug });
      await recordChange(sql, project.id, actor, event);
    }
    if (writer.effects.versions.length > 0) sql.afterCommit(() => this.jobs.added.next());
    return result;
  }

  /** Validates and redacts each item, and writes the valid ones in slices. It returns the problems of the others. */
  async runBatch<Schema extends z.ZodType<Content>>(
    context: ProjectContext,
    schema: Schema,
    items: unknown[],
    work: (writer: ProjectWriter, slice: Item<z.output<Schema>>[]) => Promise<void>,
    { refusesPurged = true, isBulk = false } = {},
  ): Promise<{ index: number; error: Problem }[]> {
    const errors: { index: number; error: Problem }[] = [];
    const write = async (writer: ProjectWriter): Promise<void> => {
      const accepted = [];
      for (const item of slice) {
        const refusal = refusesPurged && (await writer.refusalOf(item.value));
        if (refusal) errors.push({ index: item.index, error: refusal.problem });
        else accepted.push(item);
      }
      await work(writer, accepted);
    };
    let slice: Item<z.output<Schema>>[] = [];
    let characters = 0;
    for (const [index, item] of items.entries()) {
      try {
        const { value, redactions } = redact(parseInput(schema, item));
        slice.push({ index, value, redactions });
        characters += JSON.stringify(value).length;
      } catch (error) {
        errors.push({ index, ...asItemError(error) });
      }
      const isFull = slice.length >= SLICE.items || characters >= SLICE.characters;
      if (slice.length > 0 && (isFull || index === items.length - 1)) {
        await this.run(context, write, isBulk || items.length > INTERACTIVE_ITEMS);
        [slice, characters] = [[], 0];
        await new Promise(setImmediate);
      }
    }
    return errors.sort((a, b) => a.index - b.index);
  }
}

/** Refuses an agent under review a write that cannot be turned into a proposal. */
export function refuseUnderReview(context: ProjectContext, what: string): void {
  if (needsReview(context)) {
    throw new ProblemError(
      'forbidden',
      `Project ${context.project.slug} reviews what agents write, so a person must ${what}.`,
    );
  }
}

/** Under review, only a person or the server's own mirror of a repository is trusted to report what git says. */
export function isUntrustedReporter(context: ProjectContext): boolean {
  return needsReview(context) && !isMirror(context.caller);
}

export function refuseUntrustedReporter(context: ProjectContext): void {
  if (isUntrustedReporter(context))
    refuseUnderReview(context, 'ingest documents and commits, or connect the repository');
}
