import { z } from 'zod';
import { hasCode, type Output, type RawInput } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { SKILL, skillText } from '#contracts/skill';
import type { Draft } from '../../drafts/draft.ts';
import type { LoopCapabilities, Filing } from '../capabilities.ts';
import { askJson } from '../ask-json.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { knownAdditions } from '../proposing.ts';
import { readDiff } from '../reviewer-drift/changes.ts';
import type { Payload } from './payload.ts';
import { commandsInText, companionsIn, recipeOf, type Change } from './from-changes.ts';
import { recoveriesAmong, routinesIn } from './from-sessions.ts';
import type { Recipe } from './recipe.ts';

const MAX_PROPOSALS = 5;
const HISTORY_COMMITS = 500;

const Wording = z.object({ title: z.string().regex(/^[^\n]{5,80}$/), conditions: z.string().regex(/^[^\n]{10,400}$/) });

type Skill = Recipe & { wordedBy: 'model' | 'rules' };

const externalIdOf = ({ key }: Recipe): string => `${SKILL}:${sha256(key).slice(0, 16)}`;

export async function mine({ payload, can }: StepContext<Payload>): Promise<StepResult> {
  const [sessions, change, code] = [await can.recordedCommands(), await changeOf(payload, can), await can.code()];
  // An event brings one change. The whole history is mined when a person asks.
  const history =
    code && (change || !(payload.pullRequest ?? payload.runId)) ? await code.log({ limit: HISTORY_COMMITS }) : [];
  const existing = new Set(history.length > 0 ? (await code?.files())?.map(({ path }) => path) : []);
  const companions = companionsIn(history, existing, change);
  const recipes = [...(change && companions.length === 0 ? recipeOf(change) : []), ...companions];
  const known = await knownAdditions(can, SKILL);
  const fresh = recipes.filter((recipe) => !known.has(externalIdOf(recipe)));

  const skills: Skill[] = [];
  const proposals = [];
  for (const recipe of fresh.slice(0, MAX_PROPOSALS)) {
    const skill = await worded(can, recipe, change);
    const proposal = proposalOf(skill);
    skills.push(skill);
    proposals.push({ ...(await can.propose(proposal)), action: proposal.action });
  }
  const toOwners = await proposeToOwners(can, sessions, known);
  const examined = { sessions: sessions.length, commits: history.length, changes: change ? 1 : 0 };
  const summary = `Recipes: ${recipes.length}, of which ${skills.length} new, from ${examined.commits} commits${change ? ' and one accepted change' : ''}. From ${examined.sessions} sessions, ${toOwners.length} more were proposed to those sessions' owners.${caveatOn(payload, change)}`;
  const sections = skills.map(
    (skill) => `${skillText(skill).replace(/^(#+) /gm, '$1### ')}\n\nEvidence: ${skill.support}`,
  );
  return {
    summary,
    output: {
      skills,
      proposals: [...proposals, ...toOwners],
      examined,
      report: ['### Skills', summary, ...sections].join('\n\n'),
    },
  };
}

/** The whole project reads a run's output, so it gets only the ids of what comes from private transcripts. */
async function proposeToOwners(
  can: LoopCapabilities,
  sessions: Output<'recordedCommands'>['sessions'],
  known: Map<string, unknown>,
): Promise<Filing[]> {
  const { additions } = await can.read('privatelyProposed', {});
  const filings = [];
  for (const owner of new Set(sessions.map((session) => session.owner))) {
    const own = sessions.filter((session) => session.owner === owner);
    const proposed = additions.filter(({ privateTo }) => privateTo === owner).map(({ externalId }) => externalId);
    const fresh = [...recoveriesAmong(own), ...routinesIn(own)].filter(
      (recipe) => !known.has(externalIdOf(recipe)) && !proposed.includes(externalIdOf(recipe)),
    );
    for (const recipe of fresh.slice(0, MAX_PROPOSALS))
      filings.push(await can.propose(proposalOf(await worded(can, recipe)), owner));
  }
  return filings;
}

async function worded(can: LoopCapabilities, recipe: Recipe, change?: Change): Promise<Skill> {
  const wording = await askJson(can, Wording, {
    instructions:
      'This is a recipe from a software project. Say what it is for. Answer only with JSON: {"title": "an imperative of up to 8 words", "conditions": "one sentence on when to use it"}.',
    data: { recipe: skillText(recipe), change: change?.title },
    maxTokens: 120,
  });
  return { ...recipe, ...wording, wordedBy: wording ? 'model' : 'rules' };
}

function proposalOf(skill: Skill): RawInput<'fileProposal'> {
  const { title: summary, sources, support: reason } = skill;
  const memory = {
    text: skillText(skill),
    summary,
    type: SKILL,
    tags: [SKILL],
    sources,
    externalId: externalIdOf(skill),
  };
  return { action: { type: 'add', memory }, reason, evidence: sources.map((source) => ({ source })) };
}

function caveatOn({ pullRequest }: Payload, change: Change | undefined): string {
  if (pullRequest && !change) return ' The pull request is not merged, and was passed over.';
  return change?.paths.length === 0 ? ' No file could be read from its diff.' : '';
}

async function changeOf({ pullRequest, diff, runId }: Payload, can: LoopCapabilities): Promise<Change | undefined> {
  if (runId) {
    const { draft } = ((await can.outputOf(runId)) ?? {}) as { draft?: Draft };
    if (draft?.state !== 'pushed' || !draft.checks.every(({ passed }) => passed)) return undefined;
    const commands = [...commandsInText(draft.said), ...draft.checks.map(({ command }) => command)];
    return {
      title: draft.title,
      paths: draft.paths,
      commands: [...new Set(commands)],
      source: { kind: 'note', note: `Loop run ${runId}` },
    };
  }
  if (!pullRequest?.merged) return undefined;
  const { title, body, number, url } = pullRequest;
  const { files } = await readDiff(diff ?? (await diffOf(number, can)));
  const paths = files.flatMap(({ path, status }) => (status === 'deleted' ? [] : path));
  return {
    title,
    commands: commandsInText(body),
    paths,
    source: url ? { kind: 'url', url } : { kind: 'note', note: `Pull request ${number ?? title}` },
  };
}

async function diffOf(number: number | undefined, can: LoopCapabilities): Promise<string> {
  try {
    return number ? String((await (await can.github()).subject('pullRequest', number)).payload.diff) : '';
  } catch (error) {
    if (hasCode(error, 'not_found') || hasCode(error, 'too_large')) return '';
    throw error;
  }
}
