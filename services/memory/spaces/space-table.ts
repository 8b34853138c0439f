import { randomBytes } from 'node:crypto';
import { In, MoreThan, Not, type FindManyOptions } from 'typeorm';
import { NOW } from '#platform/database/columns';
import type { Repositories, Sql, Transaction } from '#platform/database/database';
import type { ChosenModel } from '../embedding/model-choice.ts';
import { IndexJob, PassageVector } from '../index/entities.ts';
import { StoredSpace } from './space.entity.ts';

const IN_USE: FindManyOptions<StoredSpace> = { where: { state: In(['serving', 'filling']) }, order: { key: 'ASC' } };

export function spacesInUse(sql: Repositories): Promise<StoredSpace[]> {
  return sql.repository(StoredSpace).find(IN_USE);
}

/** Returns the same as `spacesInUse`, and keeps those spaces from changing until the transaction ends. */
export function holdSpacesInUse(sql: Transaction): Promise<StoredSpace[]> {
  return sql.repository(StoredSpace).find({ ...IN_USE, lock: { mode: 'pessimistic_read' } });
}

/** Changes to the spaces take turns, and wait for the vectors that are being written. */
export async function lockSpaces(sql: Sql): Promise<void> {
  await sql.query('LOCK TABLE memory.spaces IN EXCLUSIVE MODE');
}

/** Moves to the settings' model if the settings have changed. Otherwise an admin's later choice stays in force. */
export async function adoptSettings(sql: Repositories, chosen: ChosenModel): Promise<void> {
  const known = await sql.query(
    `UPDATE memory.spaces SET choice = CASE configured_choice WHEN $2 THEN choice ELSE $2 END, configured_choice = $2
     WHERE identity = $1 AND configured_choice IS NOT NULL RETURNING 1`,
    [chosen.identity, JSON.stringify(chosen.choice)],
  );
  if (known.length > 0) return;
  await moveTo(sql, chosen);
  await sql.query('UPDATE memory.spaces SET configured_choice = CASE identity WHEN $1 THEN choice END', [
    chosen.identity,
  ]);
}

/** Begins a move to another model, and cancels any that is under way. Naming the serving model only cancels. */
export async function moveTo(sql: Repositories, { identity, name, choice }: ChosenModel): Promise<void> {
  const spaces = sql.repository(StoredSpace);
  await spaces.update({ state: 'filling', identity: Not(identity) }, { state: 'retired', retiredAt: NOW });
  await sql.repository(IndexJob).delete({ kind: 'refill' });
  const serving = await spaces.findOneBy({ state: 'serving' });
  const state = serving?.identity === identity ? 'serving' : 'filling';
  await spaces.upsert({ identity, name, choice, state }, ['identity']);
  if (state === 'serving') return;
  const { key } = await spaces.findOneByOrFail({ identity });
  const hasVectors = serving && (await sql.repository(PassageVector).existsBy({ space: serving.key }));
  await (hasVectors ? queueUnembedded(sql, key, 'refill') : serveFrom(sql, key));
}

export async function serveFrom(sql: Repositories, key: number): Promise<void> {
  const spaces = sql.repository(StoredSpace);
  await spaces.update({ state: 'serving' }, { state: 'retired', retiredAt: NOW });
  await spaces.update({ key }, { state: 'serving' });
  await sql.repository(IndexJob).delete({ kind: 'refill' });
  await queueMissingEmbeddings(sql, key);
}

/** Queues every memory that has no vector in the serving space, and lets those that have failed start afresh. */
export async function queueMissingEmbeddings(sql: Repositories, key: number): Promise<void> {
  await sql.repository(IndexJob).update({ kind: 'embed', attempts: MoreThan(0) }, { attempts: 0, dueAt: NOW });
  await queueUnembedded(sql, key, 'embed');
}

export async function queueUnembedded(sql: Sql, key: number, kind: 'embed' | 'refill'): Promise<void> {
  await sql.query(
    `INSERT INTO memory.jobs (doc, kind, project_id, bulk)
     SELECT doc, $2, project_id, true FROM memory.versions v
     WHERE (status = 'active' OR (status = 'superseded' AND replaced_at IS NULL)) AND NOT EXISTS (SELECT FROM memory.vectors WHERE doc = v.doc AND chunk = 0 AND space = $1)
     ON CONFLICT DO NOTHING`,
    [key, kind],
  );
}

/** The random part keeps apart two deployments that share a Qdrant, and a restored store from its original. */
export async function nameCollections(sql: Sql): Promise<void> {
  await sql.query(
    `UPDATE memory.spaces SET collection = concat('memory-', right(regexp_replace(name, '[^a-zA-Z0-9]+', '-', 'g'), 60), '-', $1::text, key)
     WHERE state IN ('serving', 'filling') AND collection IS NULL`,
    [randomBytes(4).toString('hex')],
  );
}
