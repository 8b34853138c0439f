import { CONTEXT_HEADING } from '#contracts/vocabulary';
import type { Adapter } from '../adapter.ts';

type Launch = Parameters<NonNullable<Adapter['plugin']>['source']>[0];

/** This path is relative to the user's data folder. */
export const COPIES_FOLDER = 'opencode/team-memory';

/**
 * opencode has no hooks and keeps its sessions in a database. This plugin calls `memory hook` and writes transcripts.
 */
export const pluginSource = (
  launch: Launch,
  tools: string[],
): string => `// Written by "memory setup opencode", which replaces it when it is run again.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const LAUNCH = ${JSON.stringify(launch)};
const TOOLS = ${JSON.stringify(tools)};
const HEADING = ${JSON.stringify(CONTEXT_HEADING)};
const COPIES = join(process.env.XDG_DATA_HOME || join(homedir(), '.local/share'), '${COPIES_FOLDER}');
const KEPT_MS = 30 * 86_400_000;

export const TeamMemory = async ({ client, directory }) => {
  const [parents, briefings, contexts, turns] = [new Map(), new Map(), new Map(), new Set()];
  const copyOf = (id) => join(COPIES, \`\${id}.jsonl\`);

  /** It never fails, so that the memory cannot stop the agent. */
  const hook = (id, hook_event_name, fields) =>
    new Promise((resolve) => {
      const session_id = parents.get(id) ?? id;
      const agent_id = parents.has(id) ? id : undefined;
      const [program, ...args] = LAUNCH.command;
      const env = { ...process.env, ...(LAUNCH.home && { MEMORY_HOME: LAUNCH.home }) };
      const child = execFile(program, args, { env, timeout: LAUNCH.timeoutMs }, (error, stdout) =>
        resolve((!error && stdout.startsWith('{') && JSON.parse(stdout).hookSpecificOutput) || {}),
      );
      const event = { hook_event_name, session_id, agent_id, cwd: directory, transcript_path: copyOf(session_id) };
      child.stdin.on('error', () => {}).end(JSON.stringify({ ...event, ...fields }));
    });

  const start = (id, source) => briefings.set(id, hook(id, parents.has(id) ? 'SubagentStart' : 'SessionStart', { source }));

  /** Of what the tools gave, only a command's output and a failure are copied. */
  async function endTurn(id) {
    const { data = [] } = await client.session.messages({ path: { id } });
    const lines = data.map(({ info: { id: messageId, role, time, modelID, tokens, finish, summary }, parts }) => ({
      agent: 'opencode',
      sessionId: id,
      cwd: directory,
      timestamp: new Date(time.created).toISOString(),
      ...{ messageId, role, modelID, tokens, finish, isSummary: summary === true },
      texts: parts.filter((part) => part.type === 'text' && !part.synthetic).map((part) => part.text),
      calls: parts.filter((part) => part.type === 'tool').map(({ callID, tool, state }) => ({
        ...{ callID, tool, input: state.input, status: state.status, exit: state.metadata?.exit },
        output: state.error ?? (tool === 'bash' ? state.output?.split(HEADING)[0] : undefined),
      })),
    }));
    mkdirSync(COPIES, { recursive: true, mode: 0o700 });
    writeFileSync(copyOf(id), lines.map((line) => \`\${JSON.stringify(line)}\\n\`).join(''), { mode: 0o600 });
    for (const file of readdirSync(COPIES).map((name) => join(COPIES, name)))
      if (Date.now() - statSync(file).mtimeMs > KEPT_MS) rmSync(file);
    await hook(id, 'Stop');
  }

  return {
    async event({ event: { type, properties } }) {
      const id = properties?.sessionID ?? properties?.info?.id;
      if (type === 'session.created' && properties.info.parentID) parents.set(id, properties.info.parentID);
      if (type === 'session.compacted') start(id, 'compact');
      if (type === 'session.deleted') rmSync(copyOf(id), { force: true });
      if (type === 'session.idle' && !parents.has(id)) turns.add(endTurn(id).catch(() => {}));
    },
    async 'chat.message'({ sessionID }, { parts }) {
      if (!briefings.has(sessionID)) start(sessionID, 'startup');
      await briefings.get(sessionID);
      const typed = parts.filter((part) => part.type === 'text' && !part.synthetic);
      if (typed.length === 0) return;
      const prompt = typed.map((part) => part.text).join('\\n');
      const { additionalContext: text } = await hook(sessionID, 'UserPromptSubmit', { prompt });
      if (text) parts.push({ ...typed[0], id: \`\${parts.at(-1).id}m\`, text, synthetic: true });
    },
    async 'experimental.chat.system.transform'({ sessionID }, { system }) {
      const { additionalContext } = (await briefings.get(sessionID)) ?? {};
      if (additionalContext) system.push(additionalContext);
    },
    async 'tool.execute.before'({ tool, sessionID, callID }, { args }) {
      if (!TOOLS.includes(tool)) return;
      const reply = await hook(sessionID, 'PreToolUse', { tool_name: tool, tool_input: args, tool_use_id: callID });
      if (reply.permissionDecision === 'deny')
        throw new Error([reply.permissionDecisionReason, reply.additionalContext].filter(Boolean).join('\\n'));
      contexts.set(callID, reply.additionalContext);
    },
    async 'tool.execute.after'({ tool, sessionID, callID, args }, result) {
      if (!TOOLS.includes(tool)) return;
      const tool_response = tool === 'bash' ? { exit_code: result.metadata?.exit, output: result.output } : undefined;
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response };
      const after = tool === 'read' || tool === 'grep' ? {} : await hook(sessionID, 'PostToolUse', call);
      result.output = [result.output, contexts.get(callID), after.additionalContext].filter(Boolean).join('\\n\\n');
      contexts.delete(callID);
    },
    async dispose() {
      await Promise.all(turns);
      await Promise.all([...briefings.keys()].filter((id) => !parents.has(id)).map((id) => hook(id, 'SessionEnd')));
    },
  };
};
`;
