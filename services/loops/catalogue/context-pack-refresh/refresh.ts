import type { Codebase } from '#checkout/codebase';
import { shortLine } from '#checkout/facts/fact';
import { memoryOfFact } from '#checkout/facts/read-files';
import type { LoopPack, Memory, Proposal, RawInput } from '#contracts';
import { asCode } from '#contracts/markdown';
import type { LoopCapabilities } from '../capabilities.ts';
import { unlessUnavailable, whyNoCode } from '../unavailable.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { countProposals, eachMemory, eachProposal, propose, type Shown } from '../proposing.ts';
import { section } from '../section.ts';
import { describedByModel } from './layout.ts';
import { receiptOf, reconcile, type Change } from './reconcile.ts';
import { staleWarnings } from './stale.ts';
import { survey } from './survey.ts';

const SHOWN_IN_REPORT = 10;
const MAX_WARNINGS = 200;

export async function refresh({ can, pack }: StepContext): Promise<StepResult> {
  const missing = new Set<string>();
  const code = await unlessUnavailable(missing, () => can.code());
  const { paths, facts, unreadable } = code ? await survey(code) : { paths: [], facts: [], unreadable: [] };
  const memories = await allMemories(can);
  const stale = staleWarnings(memories, code ? { remote: code.remote, paths } : undefined);

  const proposals: (Shown & { key: string })[] = [];
  let method = 'rules';
  if (code) {
    const situation = { remote: code.remote, facts, memories, unreadable: unreadable.map(({ path }) => path) };
    for (const change of reconcile({ ...situation, proposals: await allProposals(can) })) {
      const isMap = change.key === 'modules' && change.type !== 'deprecate';
      const wording = isMap ? await describedByModel(can, change.fact, paths) : undefined;
      if (wording) method = 'llm';
      proposals.push({ ...(await propose(can, await proposalOf(code, change, wording))), key: change.key });
    }
  }

  const summary = `${code ? `${facts.length} facts at ${code.commit.slice(0, 8)}` : 'No repository was read'}. ${countProposals(proposals)} Stale memories: ${stale.length}.`;
  const report = [
    '### Context pack refresh',
    summary,
    ...(code ? [] : [`Commands, conventions and modules are unknown. ${whyNoCode(missing)}`]),
    ...section(
      'Proposed',
      proposals.map(({ id, status, key, action }) => `${action.type} ${asCode(key)} (${id ?? status})`),
    ),
    ...section(
      'Stale',
      stale.map(
        ({ memoryId, summary, reason }) => `${asCode(`${memoryId}: ${shortLine(summary, 80)}`)}: ${asCode(reason)}`,
      ),
      SHOWN_IN_REPORT,
    ),
    ...section(
      'Could not be read',
      unreadable.map(({ path, reason }) => `${asCode(path)}: ${asCode(reason)}`),
      SHOWN_IN_REPORT,
    ),
    describePack(pack),
    method === 'llm' ? 'A language model described the modules.' : 'No language model had a part in this.',
  ].join('\n\n');
  return {
    summary,
    output: {
      repository: code?.remote ?? null,
      commit: code?.commit ?? null,
      facts: facts.map(({ key }) => key),
      proposals,
      staleWarnings: stale.slice(0, MAX_WARNINGS),
      unreadable,
      packDiff: pack.diff,
      method,
      report,
    },
  };
}

async function proposalOf(code: Codebase, change: Change, wording?: string): Promise<RawInput<'fileProposal'>> {
  const receipt = receiptOf(code.remote, change);
  const at = `at ${code.commit.slice(0, 8)}`;
  if (change.type === 'deprecate') {
    const { memoryId } = change;
    return {
      action: { type: 'deprecate', memoryId },
      reason: `The repository no longer says this, ${at}.`,
      evidence: [{ memoryId }, receipt],
    };
  }
  const memory = await memoryOfFact(code, { ...change.fact, text: wording ?? change.fact.text });
  const { text, summary, sources } = memory;
  const quote = change.fact.evidence;
  const evidence = [
    { source: { ...sources[0]!, fingerprint: undefined }, quote: quote && shortLine(quote, 400) },
    receipt,
  ];
  const advice = change.replaces ? ` It replaces ${change.replaces}, which is out of date: reject that one.` : '';
  if (change.type === 'update') {
    const changes = { text, summary, sources, status: 'active', staleReason: null } as const;
    return {
      action: { type: 'update', memoryId: change.memoryId, changes },
      reason: `The repository differs from this memory ${at}.${advice}`,
      evidence,
    };
  }
  return { action: { type: 'add', memory }, reason: `Read from the repository ${at}.${advice}`, evidence };
}

/** Lists every memory, but keeps the text only of those that this loop may have written. */
async function allMemories(can: LoopCapabilities): Promise<Memory[]> {
  const all = [];
  for await (const memory of eachMemory(can, { status: 'all' }))
    all.push(memory.externalId?.startsWith('pack:') ? memory : { ...memory, text: '' });
  return all;
}

async function allProposals(can: LoopCapabilities): Promise<Proposal[]> {
  const all = [];
  for await (const proposal of eachProposal(can))
    if (proposal.type === 'deprecate' || proposal.author.via === 'context_pack_refresh') all.push(proposal);
  return all;
}

function describePack({ memories, estimatedTokens, diff }: LoopPack): string {
  const since = diff
    ? `Since the last run: ${diff.addedMemoryIds.length} added, ${diff.removedMemoryIds.length} removed, ${diff.changedMemoryIds.length} changed, ${diff.tokenDelta < 0 ? '' : '+'}${diff.tokenDelta} tokens.`
    : 'There is no earlier one to compare it with.';
  return `The pack holds ${memories.length} memories in about ${estimatedTokens} tokens. ${since}`;
}
