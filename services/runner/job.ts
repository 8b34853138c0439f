import { describeBytes, RUNNER_LIMITS, type RunnerJob, type RunnerResult } from '#contracts';
import { runCommand, type CommandResult } from '#platform/run-command';
import type { Agent } from './agents.ts';
import { CHECK_OUT, filesIn, inDisposableFolder, readPatch, WRITE_PATCH } from './clone.ts';
import type { Sandbox } from './sandbox/sandbox.ts';
import { shellsFor } from './shells.ts';

const KEPT = RUNNER_LIMITS.output / 2;

/**
 * Runs the agent and then the checks, within one time limit. The patch is taken before the checks, so it has nothing
 * that they leave behind.
 */
export function doJob(
  job: RunnerJob,
  pack: AsyncIterable<Buffer>,
  { agent, sandbox, minutes, signal }: { agent: Agent; sandbox?: Sandbox; minutes: number; signal: AbortSignal },
): Promise<RunnerResult> {
  return inDisposableFolder(job, pack, async (folder) => {
    const files = filesIn(folder);
    const { agentCommand, forAgent, forOthers } = await shellsFor(folder, agent, sandbox);
    const deadline = Date.now() + minutes * 60_000;
    const variables = {
      MEMORY_TASK_FILE: files.task,
      MEMORY_DRAFT_CLONE: files.clone,
      MEMORY_DRAFT_COMMIT: job.commit,
      MEMORY_DRAFT_BRANCH: job.branch,
      // The clone has no remote to fetch large files from, so git-lfs would fail the checkout.
      GIT_LFS_SKIP_SMUDGE: '1',
    };
    const withoutSecrets = (text: string): string =>
      agent.secrets.reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text).replaceAll('\0', '');
    const run = async (command: string, { env, wrapper } = forOthers): Promise<CommandResult> => {
      const seconds = Math.max(deadline - Date.now(), 0) / 1000;
      // The clone is entered inside the sandbox, or a relative folder on the PATH would run its files outside.
      const result = await runCommand(`cd "$MEMORY_DRAFT_CLONE" || exit\n${command}`, {
        cwd: '/',
        env: { ...env, ...variables },
        wrapper,
        seconds,
        signal,
        kept: 4 * KEPT,
      });
      // The output is cut after redaction, since half of a secret would not be found.
      return { ...result, output: withoutSecrets(result.output).slice(-KEPT).toWellFormed() };
    };
    const failed = (what: string, { ending, output }: CommandResult): RunnerResult => ({
      failure: `${what} ${ending}${output && `: ${output}`}`,
    });

    const cloned = await run(CHECK_OUT);
    if (cloned.exitCode !== 0) return failed("The runner's git", cloned);
    const worked = await run(`exec < "$MEMORY_TASK_FILE"\n${agentCommand}`, forAgent);
    if (worked.exitCode !== 0) return failed('The agent', worked);
    const written = await run(WRITE_PATCH);
    if (written.exitCode !== 0) return failed("The runner's git", written);
    const found = await readPatch(folder, job.mostPatchBytes);
    if (!found)
      return { failure: "The agent put something else in place of the patch's file, and its work was thrown away." };
    const { size, patch } = found;
    if (!patch)
      return {
        failure: `The change takes ${describeBytes(size)}, and the limit is ${describeBytes(job.mostPatchBytes)}. Split the issue, or raise MEMORY_DRAFT_DIFF_BYTES.`,
      };
    if (agent.secrets.some((secret) => patch.includes(secret)))
      return { failure: "The change holds one of the runner's own secrets, and was thrown away." };

    const notes = await run('[ ! -f "$NOTES" ] || { head -c 2000 "$NOTES"; rm "$NOTES"; }', {
      ...forOthers,
      env: { ...forOthers.env, NOTES: files.notes },
    });
    const checks = [];
    for (const command of size > 0 ? job.checks : []) {
      const { exitCode, ending, output } = await run(command);
      checks.push({ passed: exitCode === 0, ending, output });
    }
    return { patch: patch.toString('base64'), said: worked.output, notes: notes.output, checks };
  });
}
