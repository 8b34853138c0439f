import type { AnchorVerdict, Evidence, ProposalAction, Source } from '#contracts';
import { sha256 } from '#contracts/sha256';
import type { Version } from '../memories/version.ts';
import { anchorKey, digestOf, digestsOf, isVerifyMark, verifyMark } from './marks.ts';

/** Describes what one repository's last report said about a memory. */
export interface AnchorCheck {
  /** These are the keys of the anchors that have been seen on the default branch. */
  landed: string[];
  /** While the memory is stale, `finding` is a hash of what changed, and `reason` says it in words. */
  finding: string | null;
  reason: string | null;
}

export interface Plan {
  sources: Source[];
  staleReason: string | null;
  standing: AnchorCheck;
  /** The proposal's `key` tells it from others of its type about the same text and code. */
  proposal?: { action: ProposalAction; reason: string; evidence: Evidence[]; key?: unknown[] };
}

interface ReportContext {
  repository: string;
  commit: string;
  earlier?: AnchorCheck;
  /** This is set if another repository's report has marked the memory stale. */
  otherReason?: string;
}

/**
 * Decides what a report does to a memory. A report can move an anchor, but only an approval can point it at different
 * code.
 */
export function planFor(memory: Version, given: AnchorVerdict[], context: ReportContext): Plan {
  const { repository, commit, earlier, otherReason } = context;
  const verdicts = given.filter(({ index, state }) => memory.sources[index]?.path && state !== 'unknown');
  const stale = verdicts.filter(({ state }) => state === 'changed' || state === 'missing');
  const relocated = (source: Source, now: AnchorVerdict['now']): Source =>
    now ? { ...source, startLine: undefined, endLine: undefined, ...now, repository, commit } : source;
  const sources = memory.sources.map((source, index) => {
    const { now } = verdicts.find((verdict) => verdict.index === index && !stale.includes(verdict)) ?? {};
    return now && (!source.fingerprint || digestOf(now) === digestOf(source)) ? relocated(source, now) : source;
  });
  const landed = verdicts.map(({ index }) => anchorKey(sources[index]!));
  const isOwnMark = isVerifyMark(memory.staleReason);

  if (stale.length === 0) {
    // An imported mark has no stored finding, and may concern an anchor that this clone cannot check, so it is not
    // cleared then.
    const isSure = !!earlier?.finding || verdicts.length === given.length;
    const staleReason = isOwnMark && isSure ? (otherReason ?? null) : memory.staleReason;
    return { sources, staleReason, standing: { landed, finding: null, reason: null } };
  }

  const renewed = sources.flatMap((source, index) => {
    const verdict = stale.find((candidate) => candidate.index === index);
    return verdict?.state === 'missing' ? [] : relocated(source, verdict?.now);
  });
  const isAllGone = !renewed.some(({ path }) => path);
  const finding = sha256(
    JSON.stringify([digestsOf(sources), stale.map(({ index, state, now }) => [index, state, now && digestOf(now)])]),
  );
  const isKnown = finding === earlier?.finding;
  const reason = (isKnown && earlier.reason) || verifyMark(sources, stale, commit);
  if (isKnown && memory.staleReason === null) {
    // Somebody cleared the mark by rewriting or confirming the memory, so the memory describes the current code.
    if (isAllGone) return { sources, staleReason: null, standing: { landed, finding, reason: null } };
    const keys = [...landed, ...renewed.filter((source) => source.commit === commit).map(anchorKey)];
    return { sources: renewed, staleReason: null, standing: { landed: keys, finding: null, reason: null } };
  }

  const text = stale.find((verdict) => verdict.text)?.text;
  const keepsMark = memory.staleReason !== null && (!isOwnMark || isKnown);
  return {
    sources,
    staleReason: keepsMark ? memory.staleReason : reason,
    standing: { landed, finding, reason },
    proposal: {
      action: isAllGone
        ? { type: 'deprecate', memoryId: memory.id }
        : {
            type: 'update',
            memoryId: memory.id,
            changes: { sources: renewed, ...(text && { text, summary: memory.summary }) },
          },
      reason: `${reason}. ${isAllGone ? ADVICE.gone : text ? ADVICE.section : ADVICE.changed}`,
      evidence: [
        { memoryId: memory.id, quote: memory.summary },
        ...stale.map(({ index, diff }) => ({ source: { ...sources[index]!, fingerprint: undefined }, diff })),
      ],
    },
  };
}

const ADVICE = {
  gone: 'Approve to deprecate the memory.',
  section: 'Approve to take over the new text.',
  changed: 'If the memory still holds, approve to anchor it to the code as it is now. If not, edit its text first.',
};
