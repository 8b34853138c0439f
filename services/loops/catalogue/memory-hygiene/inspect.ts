import type { Output, Pair, PairKind } from '#contracts';
import { asCode } from '#contracts/markdown';
import type { LoopCapabilities } from '../capabilities.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { whenIndexed } from '../indexed.ts';
import { countProposals, eachMemory, propose } from '../proposing.ts';
import { section } from '../section.ts';
import { hasLowConfidence, isStale, relatedPairs, retirements, type Note, type Suggestion } from './findings.ts';

const PAIRED_AT_ONCE = 100;
/** Nobody reviews more proposals at a time. The next run files the rest. */
const MAX_PROPOSALS = 50;
const MAX_CHECKED_BY_MODEL = 50;
const SHOWN_IN_REPORT = 10;

type FoundPair = Output<'findPairs'>['pairs'][number];

export async function inspect({ can }: StepContext): Promise<StepResult> {
  const { pending } = await whenIndexed(can);
  const now = Date.now();
  const notes = await activeNotes(can);
  const { pairs, checkedByModel } = await confirmed(can, await pairsAmong(can, notes));
  const paired = new Set(pairs.map(({ olderId, newerId }) => keyOf(olderId, newerId)));
  const ofKind = (wanted: PairKind): string[][] =>
    pairs.filter(({ kind }) => kind === wanted).map(({ olderId, newerId }) => [olderId, newerId]);
  const findings = {
    duplicates: ofKind('duplicate'),
    contradictions: ofKind('contradiction'),
    outdated: ofKind('update'),
    related: relatedPairs(notes, (a, b) => paired.has(keyOf(a, b))),
    lowConfidence: notes.filter(hasLowConfidence).map(({ id }) => id),
    stale: notes.filter((note) => isStale(note, now)).map(({ id }) => id),
  };
  const named = new Set(Object.values(findings).flat(2));
  const summaries = Object.fromEntries(notes.filter(({ id }) => named.has(id)).map(({ id, summary }) => [id, summary]));

  const suggestions: (Suggestion & { pair?: Pair })[] = [
    ...pairs.flatMap(({ action, ...pair }) =>
      action ? { action, pair, reason: pair.reason, memoryIds: [pair.olderId, pair.newerId] } : [],
    ),
    ...retirements(notes, now),
    ...findings.related.map(([toId, fromId]): Suggestion => ({
      action: { type: 'link', relation: { type: 'related_to', fromId, toId } },
      reason: 'Hardly any other memory has the same tags as these two.',
      memoryIds: [toId, fromId],
    })),
  ];
  const proposals = [];
  for (const { memoryIds, ...proposal } of suggestions) {
    const filing = await propose(can, {
      ...proposal,
      evidence: memoryIds.map((memoryId) => ({ memoryId, quote: summaries[memoryId] })),
    });
    // What a person has turned down is not brought up again.
    if (filing.status !== 'rejected' && filing.status !== 'undone') proposals.push(filing);
    if (proposals.length >= MAX_PROPOSALS) break;
  }

  const counts = Object.entries(findings).map(([name, found]) => `${inWords(name)} ${found.length}`);
  const summary = `Of ${notes.length} memories: ${counts.join(', ')}. ${countProposals(proposals)}`;
  const report = reportOf(summary, findings, summaries);
  return {
    summary,
    output: {
      ...findings,
      // An outdated memory and its correction cannot both be true either.
      contradictions: [...findings.contradictions, ...findings.outdated],
      summaries,
      proposals,
      report,
      inspected: notes.length,
      notYetEmbedded: pending,
      checkedByModel,
    },
  };
}

const keyOf = (a: string, b: string): string => JSON.stringify([a, b].sort());
const inWords = (name: string): string => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** Lists the active memories, newest first and without their texts. */
async function activeNotes(can: LoopCapabilities): Promise<Note[]> {
  const notes: Note[] = [];
  for await (const memory of eachMemory(can)) {
    const { id, summary, tags, importance, confidence, staleReason, updatedAt, relations, thread } = memory;
    notes.push({ id, summary, tags, importance, confidence, staleReason, updatedAt, relations, thread });
  }
  return notes;
}

async function pairsAmong(can: LoopCapabilities, notes: Note[]): Promise<FoundPair[]> {
  const pairs = new Map<string, FoundPair>();
  for (let start = 0; start < notes.length; start += PAIRED_AT_ONCE) {
    const memoryIds = notes.slice(start, start + PAIRED_AT_ONCE).map(({ id }) => id);
    for (const pair of (await can.read('findPairs', { memoryIds })).pairs)
      pairs.set(keyOf(pair.olderId, pair.newerId), pair);
  }
  return [...pairs.values()];
}

/** The rules take some pairs for contradictions that can both be true, and a model can tell. It never adds a pair. */
async function confirmed(
  can: LoopCapabilities,
  found: FoundPair[],
): Promise<{ pairs: FoundPair[]; checkedByModel: number }> {
  const dismissed = new Set<FoundPair>();
  let checkedByModel = 0;
  for (const pair of found
    .filter(({ kind, action }) => kind !== 'duplicate' && action)
    .slice(0, MAX_CHECKED_BY_MODEL)) {
    const notes = await Promise.all(
      [pair.olderId, pair.newerId].map(async (id) => (await can.read('getMemory', { id })).text),
    );
    const instructions = 'Can both of these notes of a software team be true at once? Answer only yes or no.';
    const answer = await can.askModel({ instructions, data: { notes }, maxTokens: 5 });
    if (answer === undefined) break;
    checkedByModel++;
    if (/^\W*yes\b/i.test(answer)) dismissed.add(pair);
  }
  return { pairs: found.filter((pair) => !dismissed.has(pair)), checkedByModel };
}

function reportOf(
  summary: string,
  findings: Record<string, (string | string[])[]>,
  summaries: Record<string, string>,
): string {
  const describe = (ids: string | string[]): string =>
    [ids]
      .flat()
      .map((id) => asCode(`${id}: ${summaries[id] ?? ''}`))
      .join(' and ');
  const sections = Object.entries(findings).flatMap(([name, found]) =>
    section(inWords(name), found.map(describe), SHOWN_IN_REPORT),
  );
  return ['### Memory hygiene', summary, ...sections].join('\n\n');
}
