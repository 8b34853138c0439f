import { asBlock, asCode } from './markdown.ts';
import type { Memory, Source } from './schemas/memory.ts';
import { collapseWhitespace } from './text.ts';

/** The type of a memory that holds a recipe. */
export const SKILL = 'skill';

/** The limits of the Agent Skills format. */
const NAME_LENGTH = 64;
const DESCRIPTION_LENGTH = 1024;

export interface Skill {
  title: string;
  conditions: string;
  steps: string[];
  commands: string[];
  validation: string;
}

/** Builds a skill that runs these commands in order. */
export function routineOf(commands: string[]): Skill {
  const last = asCode(commands.at(-1) ?? '');
  return {
    title: `Run ${last}`,
    conditions: `Whenever you need ${last}.`,
    steps: commands.map((command) => `Run ${asCode(command)}.`),
    commands,
    validation: 'Each command exits with 0.',
  };
}

export function skillText({ title, conditions, steps, commands, validation }: Skill): string {
  return [
    `# ${title}`,
    `## When to use\n\n${conditions}`,
    `## Steps\n\n${steps.map((step, index) => `${index + 1}. ${step}`).join('\n')}`,
    ...(commands.length > 0 ? [`## Commands\n\n${asBlock(commands.join('\n'), 'sh')}`] : []),
    `## Validation\n\n${validation}`,
  ].join('\n\n');
}

/**
 * Builds a SKILL.md from the memory's current text, which a reviewer may have rewritten. `taken` holds the names of
 * other skills.
 */
export function skillFile(
  { id, text, summary, sources }: Pick<Memory, 'id' | 'text' | 'summary' | 'sources'>,
  taken: ReadonlySet<string> = new Set(),
): { name: string; content: string } {
  const body = text.replace(/\r\n?/g, '\n').trim();
  const title = /^# +(.+)/.exec(body)?.[1] ?? summary;
  const conditions = /^#+ +When to use *\n+([^]*?)(?=\n#|(?![^]))/im.exec(body)?.[1] ?? '';
  const [plain, suffix] = [slugOf(title, NAME_LENGTH), slugOf(id, NAME_LENGTH)];
  const name =
    plain && !taken.has(plain)
      ? plain
      : slugOf(`${slugOf(title, NAME_LENGTH - suffix.length - 1)} ${suffix}`, NAME_LENGTH);
  const description = collapseWhitespace(`${title}. ${conditions}`).slice(0, DESCRIPTION_LENGTH).toWellFormed();
  // A JSON string is also a valid YAML string.
  const head = [
    '---',
    `name: "${name}"`,
    `description: ${JSON.stringify(description)}`,
    'metadata:',
    `  memory: "${id}"`,
    '---',
  ];
  const cited =
    sources.length > 0 ? `\n## Sources\n\n${sources.map((source) => `- ${asCode(nameOf(source))}\n`).join('')}` : '';
  return { name, content: `${head.join('\n')}\n\n${body}\n${cited}` };
}

const nameOf = ({ url, path, commit, note }: Source): string => url ?? path ?? note ?? `commit ${commit?.slice(0, 12)}`;

function slugOf(text: string, length: number): string {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  return words.join('-').slice(0, length).replace(/-$/, '');
}
