import { isDeepStrictEqual } from 'node:util';
import { ProblemError, type Actor, type Change, type EventType, type ProjectIdentity, type Relation } from '#contracts';
import { onlyRow, type Transaction } from '#platform/database/database';
import type { PurgedText } from '#platform/purges/purged-text';
import { purgedIn } from '#platform/purges/purges';
import { indexedTerms, indexVersions, retireVersion } from '../index/index-writes.ts';
import { noveltyOf } from '../index/novelty.ts';
import type { Effects } from '../proposals/proposal.entity.ts';
import { eraseInSource, matchingPurge, purgedProblem, type Content } from '../purge/purged-content.ts';
import { StoredRelation, VersionRecord } from './entities.ts';
import { insertVersions, type NewRow } from './insert-versions.ts';
import { currentVersions, noSuchMemory, versionsLike, type VersionRow } from './version-table.ts';
import { isIndexed, nextVersion, saysTheSame, type Authorship, type Revision, type Version } from './version.ts';

export interface PendingEvent {
  type: EventType;
  memoryIds: string[];
  proposalId?: string;
  proposalIds?: string[];
  dreamId?: string;
}

/** Changes one project's memories, inside a transaction that holds the project's lock. */
export class ProjectWriter {
  readonly effects: Effects = { versions: [], relations: [] };
  readonly pendingEvents: PendingEvent[] = [];
  readonly at = new Date().toISOString();
  acceptsPurgedText = false;
  private purgedText?: Promise<PurgedText>;

  constructor(
    readonly sql: Transaction,
    readonly project: ProjectIdentity,
    readonly actor: Actor,
    /** If true, the writes are part of a large load. They are embedded after other work, and not checked for pairs. */
    private readonly bulk: boolean,
  ) {}

  authorship(change: Change): Authorship {
    return { actor: this.actor, at: this.at, change };
  }

  /** Adds to the events and activity rows that commit with the change. */
  announce(type: EventType, memoryIds: string[], proposalId?: string): void {
    const same = this.pendingEvents.find((event) => event.type === type && event.proposalId === proposalId);
    if (same) same.memoryIds = [...new Set([...same.memoryIds, ...memoryIds])];
    else this.pendingEvents.push({ type, memoryIds, proposalId });
  }

  /** Returns the purged texts, which must not come back into this project. */
  purged(): Promise<PurgedText> {
    return (this.purgedText ??= purgedIn(this.sql, this.project.id));
  }

  /** Returns the error to refuse this content with, if it holds purged text. */
  async refusalOf(content: Content): Promise<ProblemError | undefined> {
    const purgeId = !this.acceptsPurgedText && matchingPurge(await this.purged(), content);
    return purgeId ? purgedProblem(purgeId) : undefined;
  }

  async refusePurged(content: Content): Promise<void> {
    const refusal = await this.refusalOf(content);
    if (refusal) throw refusal;
  }

  async current(id: string): Promise<VersionRow> {
    const [row] = await currentVersions(this.sql, this.project.id, [id]);
    if (!row) throw noSuchMemory(id, this.project.slug);
    return row;
  }

  /** Returns current versions, of any status, with the same externalId or content as one of these. */
  possibleDuplicates(versions: Version[]): Promise<VersionRow[]> {
    return versionsLike(this.sql, this.project.id, versions);
  }

  /** Stores new memories, each passed as its versions from first to current. It returns the current versions. */
  async insert(histories: Version[][]): Promise<VersionRow[]> {
    if (histories.length === 0) return [];
    for (const version of histories.flat()) await this.refusePurged(version);
    const { last } = onlyRow(
      await this.sql.query<{ last: number }>(
        'UPDATE memory.projects SET last_sequence = last_sequence + $2 WHERE id = $1 RETURNING last_sequence AS last',
        [this.project.id, histories.length],
      ),
    );
    const placeIn = await this.reserveThreadPlaces(histories.flatMap((history) => history.at(-1)?.thread ?? []));
    const rows = histories.flatMap((history, index) => {
      const place = {
        projectId: this.project.id,
        sequence: last - histories.length + index + 1,
        ...placeIn(history.at(-1)?.thread),
      };
      return history.map((version, step) => ({
        ...version,
        ...place,
        replacedAt: history[step + 1]?.updatedAt ?? null,
      }));
    });
    const current = (await this.store(rows)).filter((row) => row.replacedAt === null);
    for (const { id, version } of current) this.effects.versions.push({ id, before: null, after: version });
    this.announce(
      'memory.created',
      current.map((row) => row.id),
    );
    return current.map((row) => ({ ...row, project: this.project.slug, relations: [] }));
  }

  /**
   * Makes a new version, unless the revision changes nothing. An import passes `made` to keep the original author and
   * time.
   */
  async revise(
    current: VersionRow,
    revision: Revision,
    change: Change,
    made?: Omit<Authorship, 'change'>,
  ): Promise<VersionRow> {
    const next = nextVersion(current, await this.withoutPurged(current, revision), {
      ...this.authorship(change),
      ...made,
    });
    if (saysTheSame(current, next)) return current;
    const isRevived = current.status !== 'active' && next.status === 'active';
    if (isRevived) await this.prepareRevival(next);
    await this.sql.repository(VersionRecord).update({ doc: current.doc }, { replacedAt: next.updatedAt });
    await retireVersion(this.sql, current);
    await this.store([{ ...next, replacedAt: null }]);
    this.effects.versions.push({ id: current.id, before: current.version, after: next.version });
    this.announce(next.status === 'deleted' ? 'memory.deleted' : isRevived ? 'memory.restored' : 'memory.updated', [
      current.id,
    ]);
    return this.current(current.id);
  }

  async link(relation: Relation): Promise<void> {
    const { type, fromId, toId } = relation;
    if (fromId === toId)
      throw new ProblemError('invalid_input', 'A memory cannot be related to itself. Name two memories.');
    const [from, to] = [await this.current(fromId), await this.current(toId)];
    if (type === 'supersedes' && from.status !== 'active') {
      throw new ProblemError(
        'conflict',
        `${fromId} is ${from.status}, so it cannot supersede another memory. Restore it first.`,
      );
    }
    if (await this.insertRelations([relation])) this.effects.relations.push(relation);
    if (type === 'supersedes' && to.status !== 'deleted') await this.revise(to, { status: 'superseded' }, 'superseded');
  }

  /** Returns how many relations were new. The memories need not exist yet, since an import may bring them later. */
  async insertRelations(relations: (Relation & { createdAt?: string })[]): Promise<number> {
    if (relations.length === 0) return 0;
    const inserted = await this.sql.query<{ ids: string[] }>(
      `INSERT INTO memory.relations (project_id, from_id, to_id, type, created_at)
       SELECT $1, "fromId", "toId", type, coalesce("createdAt", $3)
       FROM json_to_recordset($2) AS ("fromId" text, "toId" text, type text, "createdAt" timestamptz)
       WHERE "fromId" <> "toId" ON CONFLICT DO NOTHING RETURNING ARRAY[from_id, to_id] AS ids`,
      [this.project.id, JSON.stringify(relations), this.at],
    );
    if (inserted.length > 0) this.announce('memory.linked', [...new Set(inserted.flatMap((row) => row.ids))]);
    return inserted.length;
  }

  async unlink({ type, fromId, toId }: Relation): Promise<boolean> {
    const { affected } = await this.sql
      .repository(StoredRelation)
      .delete({ projectId: this.project.id, fromId, toId, type });
    if (affected) this.announce('memory.unlinked', [fromId, toId]);
    return !!affected;
  }

  /**
   * A new text with purged words is refused. In other fields the words are erased, so that one moved file does not fail
   * a whole report.
   */
  private async withoutPurged(current: VersionRow, revision: Revision): Promise<Revision> {
    if (this.acceptsPurgedText) return revision;
    const isChanged = (name: keyof Revision & keyof VersionRow): boolean =>
      !isDeepStrictEqual(revision[name], current[name]);
    if (isChanged('text')) await this.refusePurged({ text: revision.text });
    const purged = await this.purged();
    const labels = (['summary', 'type', 'tags', 'speaker', 'staleReason'] as const).filter(isChanged);
    const erased = purged.eraseFields(revision, labels);
    if (!revision.sources || !isChanged('sources')) return erased;
    return { ...erased, sources: revision.sources.map((source) => eraseInSource(purged, source)) };
  }

  private async prepareRevival(memory: VersionRow): Promise<void> {
    const holder =
      memory.externalId && (await this.possibleDuplicates([memory])).find((other) => other.status === 'active');
    if (holder) {
      throw new ProblemError(
        'conflict',
        `${holder.id} now has the externalId of ${memory.id}. Delete that memory first.`,
      );
    }
    for (const relation of memory.relations) {
      if (relation.type === 'supersedes' && relation.toId === memory.id) await this.unlink(relation);
    }
  }

  private async store(rows: Omit<NewRow, 'length' | 'novelty'>[]): Promise<Awaited<ReturnType<typeof insertVersions>>> {
    const terms = rows.map((row) => (isIndexed(row) ? indexedTerms(row) : []));
    const novelty = await noveltyOf(
      this.sql,
      rows.map((row, index) => ({ ...row, terms: terms[index]! })),
    );
    const stored = await insertVersions(
      this.sql,
      rows.map((row, index) => ({ ...row, length: terms[index]!.length, novelty: novelty[index] ?? null })),
    );
    const searchable = stored.map((row, index) => ({ ...row, terms: terms[index]!, live: row.replacedAt === null }));
    await indexVersions(this.sql, this.project.id, searchable.filter(isIndexed), this.bulk);
    return stored;
  }

  /** Reserves positions in threads, and returns a function that hands them out in order. */
  private async reserveThreadPlaces(
    names: string[],
  ): Promise<(name?: string | null) => Pick<NewRow, 'threadKey' | 'threadPosition'>> {
    const threads = names.length
      ? await this.sql.query<{ name: string; key: number; last: number }>(
          `INSERT INTO memory.threads AS thread (project_id, name, last_position)
           SELECT $1, name, count(*) FROM unnest($2::text[]) AS name GROUP BY name
           ON CONFLICT (project_id, name) DO UPDATE SET last_position = thread.last_position + excluded.last_position
           RETURNING name, key, last_position AS last`,
          [this.project.id, names],
        )
      : [];
    const places = new Map(
      threads.map(({ name, key, last }) => [
        name,
        { key, position: last - names.filter((other) => other === name).length },
      ]),
    );
    return (name) => {
      const place = name ? places.get(name) : undefined;
      return { threadKey: place?.key ?? null, threadPosition: place ? ++place.position : null };
    };
  }
}
