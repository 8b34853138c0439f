import type { Schemas } from '@qdrant/js-client-rest';
import { z } from 'zod';
import { sha256 } from '#contracts/sha256';
import type { Scope } from '../index/scope.ts';
import { cleanTags } from '../memories/version.ts';

/** This exceeds the number of passages in the longest memory, so point ids never collide. */
const CHUNKS_PER_DOC = 2 ** 16;
/** A current version has this as its `replacedAt`. */
const NEVER = Number.MAX_SAFE_INTEGER;

export const Passage = z.object({
  doc: z.number(),
  chunk: z.number(),
  projectId: z.number(),
  vector: z.array(z.number()),
  tags: z.array(z.string()),
  type: z.string(),
  /** These three times are in milliseconds. */
  occurredAt: z.number(),
  knownAt: z.number(),
  replacedAt: z.number().nullable(),
  /** Counts the rebuilds, so that one can remove the points that it did not write. */
  build: z.number(),
});
export type Passage = z.infer<typeof Passage>;

const range = { type: 'integer', lookup: false, range: true } as const;

export const PAYLOAD_INDEXES: Record<string, Schemas['PayloadFieldSchema']> = {
  project: { type: 'keyword', is_tenant: true },
  labels: 'keyword',
  occurredAt: range,
  knownAt: range,
  replacedAt: range,
  build: range,
};

export const pointIdOf = ({ doc, chunk }: Pick<Passage, 'doc' | 'chunk'>): number => doc * CHUNKS_PER_DOC + chunk;
export const passageAt = (id: number): Pick<Passage, 'doc' | 'chunk'> => ({
  doc: Math.floor(id / CHUNKS_PER_DOC),
  chunk: id % CHUNKS_PER_DOC,
});

/** Labels are hashed, because tags and types are users' text, and Qdrant must hold none. */
const labelsOf = (tags: string[], type?: string): string[] =>
  [...tags.map((tag) => `tag ${tag}`), ...(type ? [`type ${type}`] : [])].map((label) => sha256(label).slice(0, 16));

export function pointOf(passage: Passage): Schemas['PointStruct'] {
  const { vector, projectId, tags, type, occurredAt, knownAt, replacedAt, build } = passage;
  const payload = {
    project: String(projectId),
    labels: labelsOf(tags, type),
    occurredAt,
    knownAt,
    replacedAt: replacedAt ?? NEVER,
    build,
  };
  return { id: pointIdOf(passage), vector, payload };
}

/** Returns the scope as a filter on the points' payloads. */
export function filterOf({ projectIds, tags = [], type, since, until, asOf }: Scope): Schemas['Filter'] {
  const timeOf = (instant?: string): number | undefined => (instant ? Date.parse(instant) : undefined);
  return {
    must: [
      { key: 'project', match: { any: projectIds.map(String) } },
      ...labelsOf(cleanTags(tags), type).map((value) => ({ key: 'labels', match: { value } })),
      ...(since || until ? [{ key: 'occurredAt', range: { gte: timeOf(since), lte: timeOf(until) } }] : []),
      ...(asOf ? [{ key: 'knownAt', range: { lte: timeOf(asOf) } }] : []),
      { key: 'replacedAt', range: { gt: timeOf(asOf) ?? NEVER / 2 } },
    ],
  };
}
