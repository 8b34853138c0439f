import { parse as parseYaml } from 'yaml';
import type { Place } from '../anchors/anchor.ts';
import { at, blockAt, shortLine, code, entriesOf, textsOf, type RepositoryFile } from './fact.ts';

/** Captures the target of `lint: deps`, but not a variable such as `CC := gcc`. */
const MAKE_TARGET = /^([a-z][\w-]*) *:(?!:*=)(?![^#=]*=)/i;
/** Captures the recipe of `test filter:`, but not a setting such as `set shell := ["sh"]`. */
const JUST_RECIPE = /^@?(?!(?:set|alias|export) )([a-z][\w-]*)(?: [^:]*)?:(?!=)/i;
/** A step that is a comment or only prints says nothing of what its target does. */
const ONLY_PRINTS = /^(?:#|echo\b|\$\(info)/;

export interface Command {
  run: string;
  does?: string;
}

export interface Manifest {
  commands: Command[];
  commandsAt: Place[];
  /** What the project is, a sentence each. */
  traits?: string[];
  traitsAt?: Place[];
}

/** Rules in the manner of Make: a name and a colon, a comment above or behind, and indented commands. */
function recipes({ path, text }: RepositoryFile, tool: string, header: RegExp): Manifest {
  const lines = text.split('\n');
  const found = new Map<string, Command & { place: Place }>();
  for (const [index, line] of lines.entries()) {
    const name = header.exec(line.slice(0, 300))?.[1];
    if (!name || found.has(name)) continue;
    let end = index + 1;
    while (/^[ \t]+\S/.test(lines[end] ?? '')) end++;
    const comment = /##(.*)/.exec(line)?.[1] ?? /^#+ +(\w.*)/.exec(lines[index - 1] ?? '')?.[1];
    const steps = lines
      .slice(index + 1, end)
      .map((step) => step.trim().replace(/^[@-]+/, ''))
      .filter((step) => !ONLY_PRINTS.test(step));
    const does = comment ? shortLine(comment) : steps.length > 0 ? code(steps.join('; ')) : undefined;
    found.set(name, { run: `${tool} ${name}`, does, place: { path, startLine: index + 1, endLine: end } });
  }
  return { commands: [...found.values()], commandsAt: [...found.values()].map(({ place }) => place) };
}

export const makefile = (file: RepositoryFile): Manifest => recipes(file, 'make', MAKE_TARGET);
export const justfile = (file: RepositoryFile): Manifest => recipes(file, 'just', JUST_RECIPE);

export function taskfile(file: RepositoryFile): Manifest {
  const tasks = entriesOf(at(parseYaml(file.text, { logLevel: 'error' }), 'tasks'));
  return {
    commands: tasks
      .filter(([, task]) => !at(task, 'internal'))
      .map(([name, task]) => ({
        run: `task ${name}`,
        does: textsOf(at(task, 'desc')).map((text) => shortLine(text))[0],
      })),
    commandsAt: blockAt(file, /^tasks:/),
  };
}

export function composer(file: RepositoryFile): Manifest {
  return {
    commands: entriesOf(at(JSON.parse(file.text), 'scripts'))
      .filter(([name]) => !/^(?:pre|post)-/.test(name))
      .map(([name, steps]) => ({ run: `composer run ${name}`, does: code(textsOf(steps).join('; ')) })),
    commandsAt: blockAt(file, /"scripts"\s*:/),
  };
}

export function tox(file: RepositoryFile): Manifest {
  const named = Array.from(file.text.matchAll(/^\[testenv:([\w-]+)\]/gm), ([, name]) => `tox -e ${name}`);
  return {
    commands: /^\[(?:tox|testenv)\b/m.test(file.text) ? ['tox', ...named].map((run) => ({ run })) : [],
    commandsAt: blockAt(file, /^\[tox\]/),
  };
}
