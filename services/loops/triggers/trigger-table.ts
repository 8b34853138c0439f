import { Fields, ProblemError, TRUST_LEVELS, type Caller, type Trigger, type Trust } from '#contracts';
import { sha256 } from '#contracts/sha256';
import type { Repositories } from '#platform/database/database';
import { values } from '#platform/database/inserts';
import { parseStored } from '#platform/database/stored-json';
import { newId } from '#platform/ids';
import { PURGED, type PurgedText } from '#platform/purges/purged-text';
import { redactLines, safeLog } from '../long-text.ts';
import { TriggerWithPayload } from './entities.ts';

const MAX_INLINE_PAYLOAD_LENGTH = 20_000;
const MAX_NAMED_SECRET_LENGTH = 1000;

export interface NewTrigger
  extends Pick<Trigger, 'type' | 'source' | 'trust'>, Partial<Pick<Trigger, 'repository' | 'subject' | 'causedBy'>> {
  payload: Fields;
  dedupeKey?: string;
}

/** This is a trigger that has been redacted and is ready to be stored. */
export interface Incoming {
  trigger: Trigger;
  payloadJson: string;
  dedupeKey?: string;
}

export const trustOf = ({ kind }: Caller): Trust => (kind === 'person' ? 'high' : 'medium');

export function leastTrust(trust: Trust, other: Trust = trust): Trust {
  return TRUST_LEVELS.find((level) => level === trust || level === other)!;
}

/** Redacts a value together with its name, which may be all that marks it as a secret: {"password": "…"}. */
async function redactField(name: string, value: unknown): Promise<unknown> {
  if (typeof value === 'object' && value !== null) {
    const fields: [string, unknown][] = [];
    for (const [key, part] of Object.entries(value)) fields.push([key, await redactField(key, part)]);
    return Array.isArray(value) ? fields.map(([, part]) => part) : Object.fromEntries(fields);
  }
  if (typeof value !== 'string') return value;
  const text = await (name === 'log' ? safeLog(value) : redactLines(value));
  if (text.length > MAX_NAMED_SECRET_LENGTH) return text;
  const opening = `"${name}": "`;
  const named = await redactLines(`${opening}${text}"`);
  return named.startsWith(opening) && named.endsWith('"') ? named.slice(opening.length, -1) : text;
}

export async function triggerOf({
  payload,
  dedupeKey,
  repository = null,
  causedBy = [],
  subject,
  ...event
}: NewTrigger): Promise<Incoming> {
  const payloadJson = JSON.stringify(await redactField('', payload));
  const payloadHash = sha256(payloadJson);
  const trigger = {
    id: newId('g'),
    ...event,
    repository,
    causedBy,
    payloadHash,
    receivedAt: new Date().toISOString(),
    subject: subject ?? `${event.type} ${payloadHash.slice(0, 12)}`,
    payload: payloadJson.length <= MAX_INLINE_PAYLOAD_LENGTH ? (JSON.parse(payloadJson) as Fields) : null,
  };
  return { trigger, payloadJson, dedupeKey };
}

/** Returns the same trigger if it holds nothing that was purged. */
export function withoutPurged(purged: PurgedText, incoming: Incoming): Incoming {
  if (!purged.occursInText) return incoming;
  const { trigger, payloadJson, dedupeKey } = incoming;
  const payload = JSON.parse(payloadJson) as Fields;
  const erased = purged.erase(payload, { keys: true });
  const head = purged.eraseFields(trigger, ['subject', 'source']);
  const hasPurgedKey = !!dedupeKey && !dedupeKey.startsWith(PURGED) && !!purged.purgeIn(dedupeKey);
  if (erased === payload && head === trigger && !hasPurgedKey) return incoming;
  return {
    trigger: { ...head, payload: trigger.payload && erased },
    payloadJson: JSON.stringify(erased),
    // A digest of the key still distinguishes a repeated delivery from a new one.
    dedupeKey: hasPurgedKey ? PURGED + sha256(dedupeKey) : dedupeKey,
  };
}

export async function insertTrigger(sql: Repositories, projectId: number, incoming: Incoming): Promise<void> {
  await sql.repository(TriggerWithPayload).insert(values({ id: incoming.trigger.id, projectId, ...incoming }));
}

export async function payloadOf(sql: Repositories, id: string): Promise<Fields> {
  const row = await sql.repository(TriggerWithPayload).findOne({ select: { payloadJson: true }, where: { id } });
  if (!row)
    throw new ProblemError('not_found', "The run's trigger payload is no longer stored. Start a new run instead.");
  return parseStored(Fields, JSON.parse(row.payloadJson), 'TriggerWithPayload.payloadJson');
}
