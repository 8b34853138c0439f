import type { JSONPath } from 'jsonc-parser';
import type { HookFormat, InstalledHook } from '../adapters/adapter.ts';
import { DEADLINE_MS } from '../hook/deadline.ts';
import type { JsonDocument } from './json-document.ts';

const OUR_HOOK =
  /^(?:MEMORY_HOME=\S.* )?memory hook(?: --[\w-]+ \S+)*$|\/memory\.js'? hook --agent \w+(?: --[\w-]+ \S+)*$/;
const MIN_TIMEOUT = 5;

/**
 * Returns seconds. An agent drops a hook's output after its timeout, so that must be longer than the hook's own
 * deadline.
 */
export const hookTimeout = (): number => Math.max(MIN_TIMEOUT, Math.ceil((1.1 * DEADLINE_MS) / 1000) + 1);

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const timeoutOf = ({ unitsPerSecond = 1, events }: HookFormat, name: string): number =>
  unitsPerSecond * Math.min(hookTimeout(), events.find(({ event }) => event === name)?.longest ?? Infinity);

export interface FoundHook {
  event: string;
  command: string;
  matcher?: unknown;
  timeout?: unknown;
  path: JSONPath;
  /** The path to remove, which is the whole group's if the hook is alone in it. */
  removedPath: JSONPath;
}

export function hooksIn(document: JsonDocument): FoundHook[] {
  return Object.entries(document.get(['hooks']) ?? {}).flatMap(([event, entries]) =>
    listOf(entries).flatMap((entry, place) => {
      const { hooks, matcher } = Object(entry) as { hooks?: unknown; matcher?: unknown };
      const handlers = hooks ? listOf(hooks) : [entry];
      const outer = ['hooks', event, place];
      return handlers.flatMap((handler, index) => {
        const { command, timeout } = Object(handler) as { command?: unknown; timeout?: unknown };
        if (typeof command !== 'string' || !OUR_HOOK.test(command)) return [];
        const path = hooks ? [...outer, 'hooks', index] : outer;
        return { event, command, matcher, timeout, path, removedPath: handlers.length === 1 ? outer : path };
      });
    }),
  );
}

/** Returns the events and tools for which the file has none of our hooks. */
export function missingHooks(document: JsonDocument, { events }: HookFormat): InstalledHook[] {
  const found = hooksIn(document);
  return events.flatMap((wanted) => {
    const matchers = found.filter(({ event }) => event === wanted.event).map(({ matcher }) => matcher);
    if (matchers.length === 0) return wanted;
    const tools =
      wanted.matcher?.split('|').filter((tool) => !matchers.some((matcher) => matches(matcher, tool))) ?? [];
    return tools.length > 0 ? { ...wanted, matcher: tools.join('|') } : [];
  });
}

/** Returns the hooks that their agent would time out before their own deadline. */
export function hooksWithShortTimeout(document: JsonDocument, format: HookFormat): FoundHook[] {
  const needed = ((format.unitsPerSecond ?? 1) * DEADLINE_MS) / 1000;
  return hooksIn(document).filter(
    ({ event, timeout }) => typeof timeout === 'number' && timeout < Math.min(needed, timeoutOf(format, event)),
  );
}

function matches(matcher: unknown, tool: string): boolean {
  if (typeof matcher !== 'string' || matcher === '' || matcher === '*') return true;
  try {
    return new RegExp(`^(?:${matcher})$`).test(tool);
  } catch {
    // The agent cannot use an invalid matcher either.
    return false;
  }
}

/** An existing hook keeps its position and matcher. Tools that it misses get another hook. */
export function addHooks(document: JsonDocument, format: HookFormat, command: string): void {
  for (const [name, value] of Object.entries(format.fields ?? {}))
    if (document.get([name]) === undefined) document.set([name], value);
  for (const { path } of hooksIn(document)) document.set([...path, 'command'], command);
  for (const { event, path } of hooksWithShortTimeout(document, format))
    document.set([...path, 'timeout'], timeoutOf(format, event));
  for (const { event, matcher } of missingHooks(document, format)) {
    const handler = { type: 'command', command, timeout: timeoutOf(format, event) };
    const position = listOf(document.get(['hooks', event])).length;
    document.set(['hooks', event, position], format.isFlat ? handler : { matcher, hooks: [handler] });
  }
}

export function removeHooks(document: JsonDocument, { fields = {} }: Pick<HookFormat, 'fields'> = {}): void {
  if (hooksIn(document).length === 0) return;
  for (let hook; (hook = hooksIn(document).at(-1));) document.remove(hook.removedPath);
  if (Object.keys(document.get([]) ?? {}).every((name) => name in fields))
    for (const name of Object.keys(fields)) document.remove([name]);
}

/** Without such a rule, a headless Claude Code refuses even a search. */
export function allowTools(document: JsonDocument, tools: string[]): void {
  const allowed = (): unknown[] => listOf(document.get(['permissions', 'allow']));
  for (const tool of tools)
    if (!allowed().includes(tool)) document.set(['permissions', 'allow', allowed().length], tool);
}

export function disallowTools(document: JsonDocument, tools: string[]): void {
  for (const tool of tools) {
    const index = listOf(document.get(['permissions', 'allow'])).lastIndexOf(tool);
    if (index >= 0) document.remove(['permissions', 'allow', index]);
  }
}
