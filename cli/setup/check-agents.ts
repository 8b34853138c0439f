import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { parse as parseToml } from 'smol-toml';
import { codexHome } from '../adapters/codex/index.ts';
import { ADAPTERS, AGENT_NAMES, type AgentName } from '../adapters/index.ts';
import { repositories } from '../agents/repositories.ts';
import { sessionStarts } from '../hook/health.ts';
import { minuteOf } from '../render/terminal.ts';
import { ConfigFile } from './config-file.ts';
import { hooksIn, hooksWithShortTimeout, missingHooks } from './hook-entries.ts';
import type { JsonDocument } from './json-document.ts';
import { isOnPath, pinned, shellLine } from './launcher.ts';
import { commandOfServer } from './mcp-entries.ts';

export type Finding = [status: 'ok' | 'warn' | 'fail', message: string];

const LATELY_MS = 14 * 86_400_000;
const RUN_MS = 10_000;

/** Returns the agents that this checkout's files connect, or that were set up for its repository on this machine. */
export function connectedAgents(root: string, repository: string): AgentName[] {
  const known = repositories()[repository]?.agents ?? [];
  return AGENT_NAMES.filter((agent) => known.includes(agent) || installationOf(root, agent).isThere);
}

/** Checks one agent's connection, from its settings files to the last time that a hook fired. */
export async function checkAgent(root: string, repository: string, agent: AgentName): Promise<Finding> {
  const { title, nextStep } = ADAPTERS[agent];
  const { isThere, missesEvents, timesOutEarly, isLocal, commands, programs, hookFile } = installationOf(root, agent);
  const again = `Run "memory setup ${agent}${isLocal ? ' --local' : ''}" again.`;
  if (!isThere) return ['warn', `This checkout has no hooks for ${title}. ${again}`];
  const gone = programs.find((program) =>
    isAbsolute(program) ? !existsSync(program) : program === 'memory' && !isOnPath(),
  );
  if (gone === 'memory')
    return [
      'warn',
      `${title} starts "memory", which is not on your PATH. Install it with "npm install --global", or run "memory setup ${agent} --local".`,
    ];
  if (gone) return ['fail', `${title} starts ${gone}, which is no longer there, as after an upgrade of Node. ${again}`];
  for (const command of commands) {
    const failure = await failureOf(command, root);
    if (failure) return ['fail', `The hooks of ${title} do not run: ${failure}. ${again}`];
  }
  if (missesEvents) return ['warn', `The hooks of ${title} miss some events, such as reading a file. ${again}`];
  if (timesOutEarly) return ['warn', `The hooks of ${title} time out too soon for MEMORY_HOOK_TIMEOUT_MS. ${again}`];
  if (agent === 'codex' && !isTrustedByCodex(hookFile!))
    return ['warn', `Codex skips hooks that are not trusted. ${nextStep}`];
  const fired = sessionStarts()[`${agent} ${repository}`];
  if (fired && Date.now() - Date.parse(fired) < LATELY_MS)
    return ['ok', `its hooks are current, and last saw a session start at ${minuteOf(fired)}`];
  return ['warn', `No hook of ${title} has fired here ${fired ? `since ${minuteOf(fired)}` : 'yet'}. ${nextStep}`];
}

function installationOf(root: string, agent: AgentName) {
  const { mcp, hooks, plugin } = ADAPTERS[agent];
  const server = new ConfigFile(root, mcp.file).edit((document) => commandOfServer(document, mcp));
  const files = [hooks?.file, hooks?.localFile].flatMap((name) => (name ? new ConfigFile(root, name) : []));
  const read = <Result>(file: ConfigFile, work: (document: JsonDocument) => Result): Result =>
    file.edit((document) => work(document as JsonDocument));
  const hookFile = files.find((file) => read(file, hooksIn).length > 0);
  const commands = hookFile ? [...new Set(read(hookFile, hooksIn).map(({ command }) => command))] : [];
  return {
    hookFile,
    isThere: !!hookFile || (!!plugin && existsSync(join(root, plugin.file))),
    missesEvents: !!hookFile && read(hookFile, (it) => missingHooks(it, hooks!)).length > 0,
    timesOutEarly: !!hookFile && read(hookFile, (it) => hooksWithShortTimeout(it, hooks!)).length > 0,
    isLocal: server.some((word) => isAbsolute(word)) || commands.some((command) => !command.startsWith('memory ')),
    programs: server.filter((word, index) => index === 0 || word.endsWith('memory.js')),
    commands,
  };
}

/**
 * Runs the hook with no event, which does nothing. Anybody can write a repository's files, so a command is run only if
 * it is the portable one or starts this very program. For any other, only its paths are checked.
 */
async function failureOf(command: string, cwd: string): Promise<string | undefined> {
  const paths = Array.from(
    command.replace(/^MEMORY_HOME=(?:'[^']*'|\S+) /, '').matchAll(/'(\/[^']*)'|(\/\S+)/g),
    (found) => found[1] ?? found[2]!,
  );
  const gone = paths.find((path) => !existsSync(path));
  if (gone) return `${gone} is no longer there, as after an upgrade of Node`;
  const own = shellLine(pinned(), ['hook']);
  const start = command.startsWith('memory hook') ? isOnPath() && 'memory hook' : command.startsWith(own) && own;
  if (!start) return undefined;
  const run = await execa(start, { cwd, shell: true, stdin: 'ignore', timeout: RUN_MS, reject: false });
  return run.failed ? (run.stderr.trim() || run.shortMessage)?.split('\n').at(-1) : undefined;
}

/** Only Codex can compute a hook's hash, so this tells only whether each hook was ever trusted. */
function isTrustedByCodex(file: ConfigFile): boolean {
  const config = join(codexHome(), 'config.toml');
  const { hooks } = (
    existsSync(config) ? parseToml(readFileSync(config, 'utf8'), { integersAsBigInt: 'asNeeded' }) : {}
  ) as { hooks?: { state?: object } };
  const trusted = Object.keys(hooks?.state ?? {}).filter((key) => key.includes(file.path));
  return trusted.length >= file.edit((document) => hooksIn(document as JsonDocument)).length;
}
