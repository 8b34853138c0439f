import type { RawInput, Source } from '#contracts';
import { sha256 } from '#contracts/sha256';
import type { LoopCapabilities, Filing } from '../capabilities.ts';
import { unlessUnavailable } from '../unavailable.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { NOT_ON_GITHUB, remoteOnGitHub } from '../post-report.ts';
import { knownAdditions, propose } from '../proposing.ts';
import type { Issue } from '../subjects.ts';
import { assessIssue, type Assessment } from './assess.ts';
import { readIssue } from './issue-text.ts';
import { reportOf, summaryOf } from './report.ts';
import { TASK_PACK, taskPackOf } from './task-pack.ts';
import { labelsToAdd } from './verdict.ts';

const REMEMBERED_CHARACTERS = 4000;

export async function triage({ payload: { issue }, pack, can }: StepContext<{ issue: Issue }>): Promise<StepResult> {
  const missing = new Set<string>();
  const code = await unlessUnavailable(missing, () => can.code());
  const assessment = await assessIssue({ issue, pack, can, code });
  // If the repository could not be read, the task pack is left to a later run that can name its files.
  const isReady = assessment.suggestedLabels.includes('agent-ready') && missing.size === 0;
  const proposals = isReady ? await proposeTaskPack(issue, assessment, can) : [];
  return {
    summary: summaryOf(assessment),
    output: { ...assessment, proposals, report: reportOf(assessment, missing) },
  };
}

/**
 * Proposes a task pack once for each wording of an issue. The pack names memories and does not copy them, so that it
 * cannot outlive their texts.
 */
async function proposeTaskPack(issue: Issue, assessment: Assessment, can: LoopCapabilities): Promise<Filing[]> {
  const text = readIssue(issue);
  const externalId = `${TASK_PACK}:${sha256(JSON.stringify([assessment.searched?.repository, issue.number, text.title, text.body]))}`;
  const known = await knownAdditions(can, TASK_PACK);
  if (known.has(externalId)) return [known.get(externalId) ?? []].flat();

  // The fix will most likely change this file, and the pack then goes stale by itself.
  const [likeliest] = assessment.likelyFiles;
  const anchor = likeliest && (await (await can.code())?.anchor({ path: likeliest.path }));
  const sources: Source[] = [
    ...(issue.url?.trim() ? [{ kind: 'url' as const, url: issue.url.slice(0, 2000) }] : []),
    ...(anchor ? [anchor] : []),
  ];
  const isCut = text.body.length > REMEMBERED_CHARACTERS;
  const body = isCut ? `${text.body.slice(0, REMEMBERED_CHARACTERS).toWellFormed()}\n[The issue goes on.]` : text.body;
  const memories = assessment.memoryIds.map((id) => ({ id }));
  const proposal: RawInput<'fileProposal'> = {
    action: {
      type: 'add',
      memory: {
        text: taskPackOf({ ...assessment, issue: { ...text, body }, number: issue.number, memories }),
        summary:
          `Task pack for ${issue.number ? `issue ${issue.number}` : 'an issue'}: ${JSON.stringify(text.title.replace(/\s+/g, ' ').slice(0, 200).toWellFormed())}`.slice(
            0,
            500,
          ),
        type: 'task',
        tags: [TASK_PACK],
        importance: 2,
        confidence: 0.6,
        sources,
        externalId,
      },
    },
    reason: 'The issue states a task of low risk. The pack quotes its author: read that before you approve.',
    evidence: sources.map((source) => ({ source })),
  };
  return [await propose(can, proposal)];
}

/** Setting a label starts the loop again, so nothing is asked for twice: a report only when the verdict has changed. */
export async function publish({ payload: { issue }, output, can }: StepContext<{ issue: Issue }>): Promise<StepResult> {
  const assessment = output as unknown as Assessment;
  if (!issue.number || !assessment.searched) return {};
  const repository = await remoteOnGitHub(can);
  if (!repository) return { output: { labels: null, comment: NOT_ON_GITHUB } };
  const place = { repository, number: issue.number };
  const once = async (...request: Parameters<LoopCapabilities['hasAsked']>) => ({
    ...request[0],
    ...((await can.hasAsked(...request))
      ? { approvalId: null, reason: 'asked_before' }
      : await can.request(...request)),
  });
  const labels = labelsToAdd(assessment.suggestedLabels, issue.labels);
  const effect = labels.includes('agent-ready') ? 'starts the loops that wait for it' : 'will be seen by the author';
  return {
    output: {
      labels:
        labels.length > 0
          ? await once({ type: 'github_labels', ...place, labels }, `Labelling it ${labels.join(' and ')} ${effect}.`)
          : null,
      comment: await once(
        { type: 'github_comment', ...place, body: String(output.report) },
        `Whoever can read the repository will see the report. ${summaryOf(assessment)}`,
      ),
    },
  };
}
