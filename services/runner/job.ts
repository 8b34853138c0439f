import { readFile, stat } from 'node:fs/promises';
import { describeBytes, RUNNER_LIMITS, type RunnerJob, type RunnerResult } from '#contracts';
import { runCommand, type CommandResult } from '#platform/run-command';
import type { Agent } from './agents.ts';
import { CHECK_OUT, filesIn, inDisposableFolder, WRITE_PATCH } from './clone.ts';

const KEPT = RUNNER_LIMITS.output / 2;

/** The agent, then the checks, all within one limit of time. The patch is taken first, so it has nothing that a check leaves. */
export function doJob(
  job: RunnerJob,
  pack: AsyncIterable<Buffer>,
  { agent, minutes, signal }: { agent: Agent; minutes: number; signal: AbortSignal },
): Promise<RunnerResult> {
  return inDisposableFolder(job, pack, async (folder) => {
    const files = filesIn(folder);
    const deadline = Date.now() + minutes * 60_000;
    const variables = {
      MEMORY_TASK_FILE: files.task,
      MEMORY_DRAFT_COMMIT: job.commit,
      MEMORY_DRAFT_BRANCH: job.branch,
      // The clone has no remote to get them from, so git-lfs would fail the checkout.
      GIT_LFS_SKIP_SMUDGE: '1',
    };
    const withoutSecrets = (text: string): string =>
      agent.secrets.reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text).replaceAll('\0', '');
    const run = async (command: string, environment = agent.environment): Promise<CommandResult> => {
      const seconds = Math.max(deadline - Date.now(), 0) / 1000;
      const env = { ...environment, ...variables };
      const result = await runCommand(command, { cwd: files.clone, env, seconds, signal, kept: 4 * KEPT });
      // Cut afterwards, since half of a secret would not be found.
      return { ...result, output: withoutSecrets(result.output).slice(-KEPT).toWellFormed() };
    };
    const failed = (what: string, { ending, output }: CommandResult): RunnerResult => ({
      failure: `${what} ${ending}${output && `: ${output}`}`,
    });

    const cloned = await run(CHECK_OUT);
    if (cloned.exitCode !== 0) return failed("The runner's git", cloned);
    const worked = await run(`exec < "$MEMORY_TASK_FILE"\n${agent.command}`, agent.ownEnvironment);
    if (worked.exitCode !== 0) return failed('The agent', worked);
    const written = await run(WRITE_PATCH);
    if (written.exitCode !== 0) return failed("The runner's git", written);
    const { size } = await stat(files.patch);
    if (size > job.mostPatchBytes)
      return {
        failure: `The change takes ${describeBytes(size)}, and the limit is ${describeBytes(job.mostPatchBytes)}. Split the issue, or raise MEMORY_DRAFT_DIFF_BYTES.`,
      };
    const patch = await readFile(files.patch);
    if (agent.secrets.some((secret) => patch.includes(secret)))
      return { failure: "The change holds one of the runner's own secrets, and was thrown away." };

    const notes = await run('[ ! -f "$NOTES" ] || { head -c 2000 "$NOTES"; rm "$NOTES"; }', {
      ...agent.environment,
      NOTES: files.notes,
    });
    const checks = [];
    for (const command of size > 0 ? job.checks : []) {
      const { exitCode, ending, output } = await run(command);
      checks.push({ passed: exitCode === 0, ending, output });
    }
    return { patch: patch.toString('base64'), said: worked.output, notes: notes.output, checks };
  });
}
