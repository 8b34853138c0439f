import { parseArgs } from 'node:util';
import { messageOf } from '#contracts/errors';
import { answerAsClaude } from '../adapters/adapter.ts';
import { ADAPTERS, isAgentName } from '../adapters/index.ts';
import { hasDueJobs, startDelivery } from '../queue/queue.ts';
import { DEADLINE_MS, endChildrenAtExit, keepingChildrenAlive, timeUsed } from './deadline.ts';
import { readEvent } from './event.ts';
import { isNeeded } from './fallback.ts';
import { recordOutcome } from './health.ts';
import { Responder } from './responder.ts';
import { AgentServer } from './server.ts';
import { noteCall } from './tool-calls.ts';

const MAX_INPUT_BYTES = 16 * 2 ** 20;

/**
 * Answers the event on standard input. The process always ends by its deadline and with code 0, so that it cannot break
 * the agent.
 */
export async function runHook(args: string[]): Promise<never> {
  const options = {
    project: { type: 'string' },
    agent: { type: 'string' },
    fallback: { type: 'string' },
    json: { type: 'boolean' },
  } as const;
  const { values } = parseArgs({ args, options, strict: false });
  let responder: Responder | undefined;
  let server: AgentServer | undefined;
  let answer = '';
  const deadline = timeUsed(1);
  endChildrenAtExit();
  const crash = new Promise<never>((_, reject) => process.on('uncaughtException', reject));

  async function respond(): Promise<void> {
    const event = readEvent(await readInput(), isAgentName(values.agent) ? values.agent : undefined);
    // Hooks do nothing in the runner's clone, which is nobody's workspace and whose task already holds the memories.
    if (!event || process.env.MEMORY_DRAFT_BRANCH) return;
    if (values.fallback && !(await isNeeded(String(values.fallback), event))) return;
    if (event.kind === 'mcp')
      return event.callId ? noteCall(event.callId, { sessionId: event.sessionId, folder: event.folder }) : undefined;
    const project = [values.project, process.env.MEMORY_PROJECT].find((name) => name && typeof name === 'string');
    server = new AgentServer(event.kind !== 'end');
    responder = new Responder(event, server, project as string | undefined);
    await responder.respond();
  }

  const outcome = await Promise.race([respond(), deadline, crash]).catch(messageOf);
  try {
    const failure = outcome === 'late' ? `No answer within ${DEADLINE_MS} ms.` : outcome || undefined;
    const reply = responder?.conclude();
    if (responder && reply) {
      const { agentCli, name } = responder.event;
      answer = JSON.stringify(ADAPTERS[agentCli].answer?.(reply, name) ?? answerAsClaude(reply, name));
    }
    if (server?.hasAsked) recordOutcome(failure, outcome === 'late');
    if (failure) process.stderr.write(`memory hook: ${failure}\n`);
    else if (server && !server.isPaused && hasDueJobs()) keepingChildrenAlive(startDelivery);
  } catch (error) {
    process.stderr.write(`memory hook: ${messageOf(error)}\n`);
  }
  if (answer || values.json) await Promise.race([print(answer || '{}'), timeUsed(1.1)]);
  if (answer) await responder?.log.report(!outcome);
  process.exit(0);
}

/** Standard output is opened only here, since most events need no answer and opening it takes time. */
function print(line: string): Promise<unknown> {
  return new Promise((resolve) => process.stdout.on('error', () => process.exit(0)).write(`${line}\n`, resolve));
}

function readInput(): Promise<string> {
  if (process.stdin.isTTY)
    throw new Error('It reads an agent\'s event from standard input. "memory setup" installs it.');
  const chunks: Buffer[] = [];
  let bytes = 0;
  return new Promise((resolve, reject) =>
    process.stdin
      .on('data', (chunk: Buffer) => {
        if ((bytes += chunk.length) > MAX_INPUT_BYTES) reject(new Error('The event is larger than 16 MB.'));
        else chunks.push(chunk);
      })
      .on('end', () => resolve(Buffer.concat(chunks).toString()))
      .on('error', reject),
  );
}
