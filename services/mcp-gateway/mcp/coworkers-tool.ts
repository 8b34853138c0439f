import { z } from 'zod';
import { describeCoworker, operations } from '#contracts';
import { MCP_COWORKERS_TOOL } from '#contracts/mcp';
import { project, READS, tool } from './tool.ts';

const { input, output } = operations.findCoworkers;

export const coworkersTool = tool({
  name: MCP_COWORKERS_TOOL,
  title: 'Who else is working on what',
  description:
    'List the other agents and people at work in this project, on any machine: their task, their branch, and the files and lines that they are changing, committed or not. Ask before a change that others might be making too.',
  annotations: READS,
  input: z.object({
    files: input.shape.paths,
    asker: input.shape.asker.describe('Who you are, so that you are not listed. Over stdio this is filled in for you'),
    project,
  }),
  output,
  async run({ files, asker, project }, call) {
    const data = await call('findCoworkers', { paths: files, asker }, project);
    const linesOf = (maybeYou: boolean): string[] =>
      data.coworkers.filter((it) => it.maybeYou === maybeYou).map((it) => `- ${describeCoworker(it)}`);
    const [others, own] = [linesOf(false), linesOf(true)];
    const nobody = `Nobody else is known to be ${files?.length ? 'changing those files' : 'at work in this project'}.`;
    const lines = [
      ...(others.length ? others : [nobody]),
      ...(own.length ? ['In your own worktree, and so probably you:', ...own] : []),
    ];
    return { text: lines.join('\n'), data };
  },
});
