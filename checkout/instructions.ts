import { LIMITS } from '#contracts/limits';

/** `docs/agents.md` is a page about agents, and tells them nothing. */
const PAGE_OF_A_MANUAL = /(?:^|\/)docs?\/(?:.*\/)?(?:agents|claude|gemini)\.md$/;
const FOR_CONTRIBUTORS = /(?:^|\/)contributing\.(?:md|rst|adoc|txt)$/i;
/** An agent's rules in one file: `AGENTS.md`, `.cursorrules`. */
const RULES_FILE =
  /(?:^|\/)(?:(?:agents|claude|gemini|copilot-instructions|\.junie\/guidelines)\.md|\.(?:cursor|windsurf|cline|roo)rules|\.goosehints)$/i;
/** A file in an agent's folder of rules: `.cursor/rules/style.mdc`. */
const IN_RULES_FOLDER =
  /(?:^|\/)\.(?:(?:cursor|claude|windsurf|continue|amazonq|augment|roo)\/rules[\w-]*|clinerules|kiro\/steering|github\/instructions)\/.+\.(?:mdc?|txt)$/i;
/** One person's own rules: `CLAUDE.local.md`. */
const PERSONAL = /(?:^|\/)(?:(?:claude|agents|gemini)\.local|agents\.override)\.md$/i;
/** Cursor, Claude Code, Copilot and Kiro each have their own key for the files that a rule is for. */
const GLOB_KEYS = ['globs', 'paths', 'applyTo', 'fileMatchPattern'];
/** A comma between two globs, and not one inside braces. */
const BETWEEN_GLOBS = /,(?![^{}]*\})/;
/** The bullet, the quotes and the leading `./` of `- "./src/*.ts"`. */
const AROUND_A_GLOB = /^(?:- )?["']?(?:\.?\/)?|["']$/g;

/** Whether the file holds rules for a coding agent. */
export const isAgentRules = (path: string): boolean =>
  (RULES_FILE.test(path) || IN_RULES_FOLDER.test(path)) && !PAGE_OF_A_MANUAL.test(path);

/** Whether the file tells agents or contributors how to work in its repository. */
export const isInstructions = (path: string): boolean => isAgentRules(path) || FOR_CONTRIBUTORS.test(path);

/** One person's own instructions, which are not the team's even where git tracks them. */
export const isPersonal = (path: string): boolean => PERSONAL.test(path);

/**
 * Returns the globs of the files that a rules file is for, from the repository's root. There are none if it is for all
 * files.
 */
export function globsOf(path: string, fields: Record<string, unknown>): string[] {
  if (fields.alwaysApply === true) return [];
  const folder = /^(.*?\/)?\.[^/]+\//.exec(path)?.[1] ?? '';
  const globs = GLOB_KEYS.flatMap((key) => fields[key])
    .flatMap((value) =>
      typeof value === 'string'
        ? value
            .slice(0, 10_000)
            .replace(/^\[(.*)\]$/s, '$1')
            .split(/\n\s*- /)
        : [],
    )
    .flatMap((line) => line.split(BETWEEN_GLOBS))
    .map((glob) => glob.trim().replace(AROUND_A_GLOB, ''))
    .filter((glob) => glob && glob.length <= LIMITS.globLength / 2)
    .map((glob) => folder + (glob.includes('/') ? glob.replace(/\/$/, '/**') : `**/${glob}`));
  return globs.some((glob) => /^\*\*\/\*\*?$/.test(glob))
    ? []
    : globs.filter(({ length }) => length <= LIMITS.globLength).slice(0, LIMITS.globs);
}
