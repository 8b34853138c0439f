import { ProblemError } from '#contracts';
import { safeLog } from '../../long-text.ts';
import type { LoopCapabilities, Filing } from '../capabilities.ts';
import { unlessUnavailable } from '../unavailable.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { knownAdditions, propose } from '../proposing.ts';
import { CiRun } from '../subjects.ts';
import { classify } from './classify.ts';
import { failureIn } from './failure.ts';
import { namedFiles } from './culprits.ts';
import { externalIdOf, FOLLOW_UP, followUpOf } from './follow-up.ts';
import { historyOf, type Sources } from './history.ts';
import type { Payload } from './payload.ts';
import { recall } from './recall.ts';
import { reportOf, shortened, type Triage } from './report.ts';
import { askOpinion, withOpinion } from './second-opinion.ts';

const EARLIER_RUNS = 100;

export async function triage({ payload, can }: StepContext<Payload>): Promise<StepResult> {
  const { log, ciRun } = await evidenceOf(can, payload);
  const failure = await failureIn(log);
  const { excerpt, command, cause, tests, signature } = failure;
  const sources = await sourcesFor(can, ciRun);
  const paths = (await (sources.failed ?? sources.code)?.files())?.map(({ path }) => path);
  // The default branch may lack a file that the failed commit has.
  const known = namedFiles(failure.lines, paths);
  const files = known.length > 0 || sources.failed ? known : namedFiles(failure.lines);

  const repository = sources.code?.remote ?? null;
  const runs = signature ? await can.runsWith({ signature, repository }, EARLIER_RUNS) : [];
  const history = await historyOf(sources, ciRun, runs);
  const byRules = classify({ ...failure, ...history, files, branch: ciRun.branch });
  const byModel = withOpinion(byRules, await askOpinion(can, failure, byRules), excerpt);
  const found: Triage = {
    ...(byModel ?? byRules),
    excerpt,
    command,
    cause,
    tests,
    files,
    signature,
    ciRun,
    earlier: history.earlier,
    memories: await recall(can, { ...failure, files, job: ciRun.name, repository: sources.code?.remote }),
    missing: [...sources.missing],
    method: byModel ? 'llm' : 'rules',
  };
  return {
    summary: `${found.classification}${cause ? `: ${shortened(cause.text)}` : ''}`,
    output: { ...found, repository, proposals: await proposalsFor(can, found), report: reportOf(found) },
  };
}

/** Takes the log from the payload, where it was redacted before it was stored, or else fetches and redacts it. */
async function evidenceOf(can: LoopCapabilities, { log, ciRun }: Payload): Promise<{ log: string; ciRun: CiRun }> {
  if (log?.trim()) return { log, ciRun: ciRun ?? CiRun.parse({}) };
  const fetched = (await (await can.github()).subject('ciRun', ciRun!.id!, ciRun?.attempt)).payload;
  if (String(fetched.log).trim()) return { log: await safeLog(String(fetched.log)), ciRun: CiRun.parse(fetched.ciRun) };
  throw new ProblemError(
    'invalid_input',
    `CI run ${ciRun?.id} has no failed job with a log. It may have passed, or its workflow could not start.`,
  );
}

async function sourcesFor(can: LoopCapabilities, { commit }: CiRun): Promise<Sources> {
  const missing = new Set<string>();
  const code = await unlessUnavailable(missing, () => can.code());
  const failed = commit && code ? await code.at(commit) : null;
  if (!code && missing.size === 0)
    missing.add('Reruns and changed files: no repository is connected. Connect one with "memory repos connect URL".');
  else if (code && !commit)
    missing.add(
      'Reruns and changed files: the commit is not known. Use --ci-run, or give ciRun.commit in the payload.',
    );
  else if (code && !failed) missing.add('Changed files: the commit is on no branch of the repository, as with a fork.');
  return { can, code, failed, missing };
}

/** Proposes one task for each signature, however often that failure recurs. */
async function proposalsFor(can: LoopCapabilities, found: Triage): Promise<Filing[]> {
  const followUp = followUpOf(found);
  if (!followUp) return [];
  const [known, externalId] = [await knownAdditions(can, FOLLOW_UP), externalIdOf(found)];
  if (known.has(externalId)) return [known.get(externalId) ?? []].flat();
  const filing = await propose(can, followUp);
  return filing.status === 'blocked_by_mode' ? [] : [filing];
}
