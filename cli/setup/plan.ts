import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { pathFrom } from '#checkout/file-source';
import { git } from '#checkout/git';
import { parseProjectReference } from '#contracts/project-reference';
import type { HookFormat } from '../adapters/adapter.ts';
import { ADAPTERS, type AgentName } from '../adapters/index.ts';
import { usageError } from '../exit-codes.ts';
import { ConfigFile } from './config-file.ts';
import { addHooks, allowTools, disallowTools, hooksIn, hookTimeout, removeHooks } from './hook-entries.ts';
import type { JsonDocument } from './json-document.ts';
import { isOnPath, ownHome, pinned, PORTABLE, shellLine, type Launcher } from './launcher.ts';
import { addServer, handwrittenServer, projectIn, removeServer } from './mcp-entries.ts';

export interface Plan {
  files: ConfigFile[];
  project?: string;
  warnings: { code: string; message: string }[];
}

const EXCLUDE_NOTE = '# Holds paths of this machine, from "memory setup --local"';

const editHooks = <Result>(file: ConfigFile, work: (document: JsonDocument) => Result): Result =>
  file.edit((document) => work(document as JsonDocument));

/** `usual` is the project that the repository's other agents were set up with. */
export async function planSetup(
  root: string,
  agent: AgentName,
  local: boolean,
  { named, usual }: { named?: string; usual?: string },
): Promise<Plan> {
  const { mcp, hooks, plugin } = ADAPTERS[agent];
  const { open, files } = filesAt(root);
  const mcpFile = open(mcp.file);
  const project = named ?? mcpFile.edit((document) => projectIn(document, mcp)) ?? usual;
  if (project !== undefined && parseProjectReference(project).kind === 'user')
    throw usageError('Agents work in a project, and not in your user model. Name a project, or none.');
  const projectArgs = project === undefined ? [] : ['--project', project];
  const warnings: Plan['warnings'] = [];
  const pinnedFiles: string[] = [];
  const portableFiles: string[] = [];

  async function launcherFor(file: ConfigFile): Promise<Launcher> {
    const isPinned = local && !(await isTracked(root, file));
    (isPinned ? pinnedFiles : portableFiles).push(file.name);
    return isPinned ? pinned() : PORTABLE;
  }

  const handwritten = mcpFile.edit((document) => handwrittenServer(document, mcp));
  if (handwritten) {
    const message = `${mcp.file} already runs "memory mcp run" as "${handwritten}", so it was left as it is.`;
    warnings.push({ code: 'already_connected', message });
  } else {
    const launcher = await launcherFor(mcpFile);
    mcpFile.edit((document) => addServer(document, mcp, launcher, projectArgs));
  }

  const hookArgs = ['hook', '--agent', agent, ...projectArgs];
  if (hooks) {
    const [shared, personal] = [open(hooks.file), hooks.localFile ? open(hooks.localFile) : undefined];
    // An agent runs the hooks of both files, so only one may hold ours, and the team's committed ones stay.
    const isPersonal = local && !(editHooks(shared, hooksIn).length && (await isTracked(root, shared)));
    const [target, other] = personal && isPersonal ? [personal, shared] : [shared, personal];
    const command = shellLine(await launcherFor(target), hookArgs);
    editHooks(target, (document) => addHooks(document, hooks, command));
    editHooks(target, (document) => allowTools(document, hooks.allowedTools ?? []));
    if (other) uninstall(other, hooks);
  }
  if (plugin) {
    const { words, home } = await launcherFor(open(plugin.file));
    open(plugin.file).editText(() =>
      plugin.source({ command: [...words, ...hookArgs], home, timeoutMs: 1000 * hookTimeout() }),
    );
  }

  if (portableFiles.length) warnings.push(...needsOfPortable([...new Set(portableFiles)], local));
  const planned = [...files(), await excluding(root, files(), pinnedFiles)];
  // These hooks run in every folder, so they are added only if their command can be found.
  const userFile = !local && isOnPath() && userFileOf(hooks, planned);
  if (userFile) {
    const command = shellLine({ ...PORTABLE, home: ownHome() }, ['hook', '--agent', agent, '--fallback', 'user']);
    editHooks(userFile, (document) => addHooks(document, hooks!, command));
  }
  return { files: [...planned, ...(userFile ? [userFile] : [])], project, warnings };
}

/** `isLast` is true if no other repository on this machine is set up for the agent. */
export async function planRemoval(root: string, agent: AgentName, isLast: boolean): Promise<Plan> {
  const { mcp, hooks, plugin } = ADAPTERS[agent];
  const { open, files } = filesAt(root);
  for (const name of [hooks?.localFile, hooks?.file]) if (name) uninstall(open(name), hooks!);
  open(mcp.file).edit((document) => removeServer(document, mcp));
  if (plugin) open(plugin.file).editText(() => '');
  const userFile = isLast && userFileOf(hooks, files());
  if (userFile) editHooks(userFile, removeHooks);
  return {
    files: [...files().reverse(), await excluding(root, files(), []), ...(userFile ? [userFile] : [])],
    warnings: [],
  };
}

/** An agent may keep its servers and its hooks in one file, which is then edited once. */
function filesAt(root: string): { open: (name: string) => ConfigFile; files: () => ConfigFile[] } {
  const opened = new Map<string, ConfigFile>();
  return {
    open: (name) => opened.get(name) ?? opened.set(name, new ConfigFile(root, name)).get(name)!,
    files: () => [...opened.values()],
  };
}

/** Returns undefined if the repository is the user's home folder, where that file is already in the plan. */
function userFileOf(hooks: HookFormat | undefined, planned: ConfigFile[]): ConfigFile | undefined {
  const path = hooks?.userFile?.();
  return path && !planned.some((file) => file.path === path) ? new ConfigFile(path, path) : undefined;
}

function uninstall(file: ConfigFile, hooks: HookFormat): void {
  editHooks(file, (document) => {
    if (hooksIn(document).length > 0) disallowTools(document, hooks.allowedTools ?? []);
    removeHooks(document, hooks);
  });
}

function needsOfPortable(names: string[], local: boolean): Plan['warnings'] {
  const files = names.join(' and ');
  const otherwise = local ? `. Git tracks ${files}, so no path of this machine was put there` : ', or add --local';
  const home = ownHome();
  return [
    !isOnPath() && {
      code: 'not_on_path',
      message: `"memory" is not on your PATH, so the agent cannot start it from ${files}. Install it with "npm install --global"${otherwise}.`,
    },
    home && {
      code: 'own_home',
      message: `MEMORY_HOME is ${home}, which is not in ${files}. Set it wherever the agent starts${otherwise}.`,
    },
  ].flatMap((warning) => warning || []);
}

/** Returns the file's name and, if it or its folder is a symbolic link, the name that git knows it by. */
function namesInGit(root: string, { name, path }: ConfigFile): string[] {
  const inFolder = existsSync(dirname(path)) ? pathFrom(root, dirname(path)) : null;
  const linked = [inFolder && `${inFolder}/${basename(path)}`, existsSync(path) && pathFrom(root, path)];
  return [...new Set([name, ...linked.flatMap((other) => other || [])])];
}

async function isTracked(root: string, file: ConfigFile): Promise<boolean> {
  return !!(await git(root, '--literal-pathspecs', 'ls-files', '--', ...namesInGit(root, file)));
}

/** Edits `info/exclude`, so that this clone ignores the files with absolute paths and stops ignoring the others. */
async function excluding(root: string, files: ConfigFile[], pinnedFiles: string[]): Promise<ConfigFile> {
  const name = await git(root, 'rev-parse', '--git-path', 'info/exclude');
  const exclude = new ConfigFile(root, name!.replace(/\n$/, ''));
  for (const file of files) {
    exclude.editText((text, eol) => {
      const lines = [EXCLUDE_NOTE, ...namesInGit(root, file).map((name) => `/${name}`), ''].join(eol);
      if (!pinnedFiles.includes(file.name)) return text.replace(lines, '');
      return text.includes(lines) ? text : lines + text;
    });
  }
  return exclude;
}
