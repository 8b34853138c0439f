import { ProblemError } from '#contracts/errors';
import { mcpPathFor } from '#contracts/mcp';
import { asAgent } from '../connection/agent-connection.ts';
import { fields } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { askGateway } from './ask-gateway.ts';

/** Asks the endpoint itself, with the token that `memory mcp run` would use. */
export async function mcpStatus(session: Session): Promise<void> {
  const agent = await asAgent(await session.connection());
  const { project } = await agent.client.projectStatus({ project: await session.project() });
  const listOf = async (kind: string): Promise<string[]> => {
    const reply = await askGateway(agent, project, `${kind}/list`);
    if ('error' in reply)
      throw new ProblemError('unavailable', `The MCP endpoint failed (${reply.error.message}). Run "memory doctor".`);
    return (reply.result[kind] as { name: string; uri?: string }[]).map(({ name, uri }) => uri ?? name);
  };
  const status = {
    project,
    stdio: { command: 'memory', args: ['mcp', 'run', '--project', project] },
    http: { url: agent.url + mcpPathFor(project), tokenRequired: true },
    tools: await listOf('tools'),
    resources: await listOf('resources'),
    prompts: await listOf('prompts'),
  };
  session.print(status, () =>
    fields({
      project,
      stdio: `memory ${status.stdio.args.join(' ')}`,
      http: `${status.http.url} (needs a token: "memory token create NAME")`,
      tools: status.tools.join(', '),
      resources: status.resources.join(', '),
      prompts: status.prompts.join(', '),
    }),
  );
}
