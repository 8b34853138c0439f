import { z } from 'zod';
import type { Codebase } from '#checkout/codebase';
import { ProblemError } from '#contracts';
import { asCode } from '#contracts/markdown';
import type { LoopCapabilities } from '../capabilities.ts';
import { unlessUnavailable, whyNoCode } from '../unavailable.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { knownAdditions, propose } from '../proposing.ts';
import { bullets } from '../section.ts';
import { PullRequest } from '../subjects.ts';
import type { Drift } from './architecture.ts';
import { readDiff } from './changes.ts';
import { bySeverity, examine } from './examine.ts';
import type { Finding } from './finding.ts';
import { recall } from './recall.ts';
import { secondReading } from './second-reader.ts';

const LONGEST_DIFF = 4 * 2 ** 20;
const MAX_FINDINGS = 100;
const SHOWN_IN_REPORT = 25;
const MAX_PROPOSALS = 3;
const DRIFT = 'drift';

export const Payload = z
  .object({ pullRequest: PullRequest.optional(), diff: z.string().nullish() })
  .refine(
    ({ pullRequest, diff }) =>
      diff?.trim() || pullRequest?.number || (pullRequest?.headCommit && pullRequest.baseCommit),
    'there is nothing to review. Give --pr NUMBER, --diff FILE, or a payload with a unified diff as "diff"',
  );
export type Payload = z.infer<typeof Payload>;

export async function review({ payload, can }: StepContext<Payload>): Promise<StepResult> {
  const { pullRequest } = payload;
  const missing = new Set<string>();
  const code = await unlessUnavailable(missing, () => can.code());
  const base = pullRequest?.baseCommit ? await code?.at(pullRequest.baseCommit) : null;
  const diff = await diffOf(can, payload, base);
  const { files, unreadable } = await readDiff(diff.slice(0, LONGEST_DIFF));
  if (files.length === 0 && diff.trim())
    throw new ProblemError(
      'invalid_input',
      `diff: it is not a unified diff, as \`git diff\` prints one. ${unreadable[0] ?? ''}`.trim(),
    );

  const memories = await recall(can, files, code?.remote);
  const paths = (await (base ?? code)?.files())?.map(({ path }) => path);
  const given = {
    title: pullRequest?.title ?? '',
    body: pullRequest?.body ?? '',
    files,
    memories,
    paths,
    remote: code?.remote,
  };
  const { findings: byRules, drifts } = await examine(given);
  const byModel = await secondReading(can, given);
  const isNews = ({ file, line, memoryId }: Finding): boolean =>
    !byRules.some((other) => other.file === file && other.line === line && other.memoryId === memoryId);
  const all = [...byRules, ...(byModel ?? []).filter(isNews)].sort(bySeverity);
  const proposals = await proposeFacts(can, drifts, payload, code);

  const notes = [
    ...(code ? [] : [`New modules and existing tests are unknown. ${whyNoCode(missing)}`]),
    ...(memories.length > 0
      ? []
      : [
          'No memory bears on this change, so its rules are unknown. `memory ingest` and the loop `context_pack_refresh` give some.',
        ]),
    ...(given.title || given.body
      ? []
      : ['Without a title or description, it is unknown whether a change is unrelated.']),
    ...(diff.length > LONGEST_DIFF ? ['Only the first 4 MB of the diff were read.'] : []),
    ...unreadable.slice(0, 5).map((part) => `Could not be read: ${asCode(part)}`),
    ...proposals.flatMap(({ id }) =>
      id ? `An architecture memory is proposed (${id}). Approve it once this is merged.` : [],
    ),
    byModel ? 'A language model read it too.' : 'No language model read it, so only rules that name code were checked.',
  ];
  const summary = `Findings: ${all.length}. Changed files: ${files.length}. Memories compared with them: ${memories.length}.`;
  const list = bullets(all.map(describe), SHOWN_IN_REPORT);
  return {
    summary,
    output: {
      findings: all.slice(0, MAX_FINDINGS),
      proposals,
      changedFiles: files.length,
      unreadable: unreadable.slice(0, MAX_FINDINGS),
      method: byModel ? 'llm' : 'rules',
      report: ['### Review against memory', summary, list, ...notes].filter(Boolean).join('\n\n'),
    },
  };
}

/**
 * Takes the diff from the mirror if that has both commits, since GitHub refuses a very large diff. A fork's commits are
 * only on GitHub.
 */
async function diffOf(can: LoopCapabilities, { pullRequest, diff }: Payload, base?: Codebase | null): Promise<string> {
  if (diff?.trim()) return diff;
  const head = pullRequest?.headCommit ? await base?.at(pullRequest.headCommit) : null;
  const mirrored = base && (await head?.diffFrom(base));
  if (mirrored) return mirrored;
  if (pullRequest?.number)
    return z.string().parse((await (await can.github()).subject('pullRequest', pullRequest.number)).payload.diff);
  if (head) return '';
  // Nothing can be reviewed without the mirror, so the step fails with the error of fetching it.
  await can.code();
  throw new ProblemError(
    'invalid_input',
    'No connected repository has these two commits. Give the "diff" too, or --pr NUMBER.',
  );
}

async function proposeFacts(can: LoopCapabilities, drifts: Drift[], { pullRequest }: Payload, code: Codebase | null) {
  if (drifts.length === 0) return [];
  const known = await knownAdditions(can, DRIFT);
  const externalIdOf = ({ key }: Drift['fact']): string => `${DRIFT}:${code?.remote ?? ''}:${key}`.slice(0, 1500);
  const proposals = [];
  for (const { fact, finding } of drifts.filter(({ fact }) => !known.has(externalIdOf(fact))).slice(0, MAX_PROPOSALS)) {
    const externalId = externalIdOf(fact);
    const source = (await code?.anchor({ path: fact.folder })) ?? {
      kind: 'file',
      path: fact.folder,
      repository: code?.remote,
    };
    const memory = { text: fact.text, type: 'architecture', tags: [DRIFT], externalId, sources: [source] };
    const filing = await propose(can, {
      action: { type: 'add', memory },
      reason: `${pullRequest?.number ? `Pull request ${pullRequest.number}` : 'A reviewed diff'} changes the architecture. Approve this once it is merged.`,
      evidence: [{ source: { path: finding.file.slice(0, 1000), startLine: finding.line }, quote: finding.evidence }],
    });
    proposals.push({ ...filing, key: fact.key });
  }
  return proposals;
}

function describe({ kind, severity, file, line, message, evidence, memoryId, quote }: Finding): string {
  return [
    `**${kind.replace('_', ' ')}** (${severity}) ${asCode(`${file}:${line}`)}: ${message}`,
    ...(evidence ? [asCode(evidence.slice(0, 160))] : []),
    ...(memoryId ? [asCode(`${memoryId}: ${quote?.slice(0, 240)}`)] : []),
  ]
    .join('\n  - ')
    .toWellFormed();
}
