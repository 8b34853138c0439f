import { RUNNER_NOTES_FILE } from '#contracts';
import { asCode } from '#contracts/markdown';
import { BRANCH_PREFIX, describeConcern, describeDraft, type AgentRun, type Draft } from '../../drafts/draft.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { assessIssue } from '../issue-triage/assess.ts';
import type { Issue } from '../subjects.ts';

const TASK_LENGTH = 55_000;
const TITLE_LENGTH = 200;
const MAX_NOTES = 3;
const SHORTEST_NOTE = 20;
/** These instructions come before the task pack in what the coding agent is given. */
const AGENT_INSTRUCTIONS = `Leave your change in this folder's working tree: it will be committed and checked for you.
If you learn something about this repository that would help with other tasks, write it to ${RUNNER_NOTES_FILE}, one fact a line.`;

type Context = StepContext<{ issue: Issue }>;

const titleOf = ({ title }: Issue): string =>
  title
    .replace(/[\s\p{C}]+/gu, ' ')
    .trim()
    .slice(0, TITLE_LENGTH)
    .toWellFormed();

export async function plan({ runId, payload: { issue }, pack, can }: Context): Promise<StepResult> {
  const code = await can.code();
  if (!code)
    return {
      blocked: 'no_repository',
      summary: 'A draft needs a repository with a commit. Connect one with "memory repos connect".',
    };
  const { unavailableReason, checks } = await can.runner();
  if (unavailableReason) return { blocked: 'no_runner', summary: unavailableReason };

  const { taskPack, risk, riskReasons, lacks, sensitive, memoryIds } = await assessIssue({ issue, pack, can, code });
  const action: AgentRun = {
    type: 'run_agent',
    repository: code.remote,
    commit: code.commit,
    checks,
    issue: issue.number,
    branch: `${BRANCH_PREFIX}${issue.number ? `${issue.number}-` : ''}${runId.slice(-6)}`,
    title: titleOf(issue),
    body: `${AGENT_INSTRUCTIONS}\n\n${taskPack}`.slice(0, TASK_LENGTH).toWellFormed(),
  };
  const riskReason = [
    `A coding agent will run on the issue's text, and its change will be pushed unless it is sensitive. The risk is ${risk}.`,
    ...riskReasons.slice(0, sensitive.length),
    lacks.length > 0 && `The issue lacks: ${lacks.join(' ')}`,
  ]
    .filter(Boolean)
    .join(' ');
  const { approvalId, reason } = await can.request(action, riskReason);
  const output = { risk, lacks, sensitive, memoryIds, plan: action };
  if (approvalId) return { output, summary: `The loop asked for approval to draft ${action.branch}.` };
  const summary = `The loop would ask for approval to draft ${action.branch} (${reason}). ${riskReason}`;
  return { output, summary, blocked: reason === 'dry_run' ? undefined : reason };
}

/** The diff is judged again, since an agent may do more than its issue says. */
export async function review({ can }: Context): Promise<StepResult> {
  const [draft, code] = [await can.draft(), await can.code()];
  if (draft?.state !== 'held' || !draft.commit || !code) return {};
  const { title, branch, commit, diff, concerns } = draft;
  await can.request(
    { type: 'push_draft', repository: code.remote, branch, commit, diff, title, body: describeDraft(draft) },
    `The change is sensitive: ${concerns.map(describeConcern).join('; ')}. Read the diff: the repository's CI may run it once it is pushed.`,
  );
  return { output: { draft }, summary: `${branch} is held back until a person has read its diff.` };
}

export async function report({ can }: Context): Promise<StepResult> {
  const draft = await can.draft();
  if (!draft) return {};
  const source = draft.url
    ? ({ kind: 'url', url: draft.url } as const)
    : ({ kind: 'note', note: `Drafting ${draft.branch}` } as const);
  const proposals = [];
  for (const text of notesOf(draft)) {
    const action = { type: 'add' as const, memory: { text, tags: ['draft'], confidence: 0.6, sources: [source] } };
    const reason = 'A coding agent noted this while drafting a change. Nobody has checked it.';
    proposals.push({ ...(await can.propose({ action, reason, evidence: [{ source }] })), action });
  }
  const summary = outcomeOf(draft);
  const changed = draft.paths.length > 0 ? [`It changes ${draft.paths.map(asCode).join(', ')}.`] : [];
  const details = draft.state === 'unchanged' ? [asCode(draft.said)] : [describeDraft(draft)];
  return { summary, output: { draft, proposals, report: ['### Draft', summary, ...changed, ...details].join('\n\n') } };
}

function outcomeOf({ state, branch, url, leftBecause }: Draft): string {
  if (state === 'unchanged') return 'The agent changed nothing.';
  if (state === 'held') return `${branch} was not pushed.`;
  return url
    ? `Opened the draft pull request ${url} from ${branch}.`
    : `Pushed ${branch}, with no pull request. ${leftBecause}`;
}

function notesOf({ notes }: Draft): string[] {
  return notes
    .split('\n')
    .map((line) => line.replace(/^\s*(?:[-*]|\d+\.)\s+/, '').trim())
    .filter((line) => line.length >= SHORTEST_NOTE && !line.startsWith('#'))
    .slice(0, MAX_NOTES);
}
