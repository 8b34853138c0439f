import { basename } from 'node:path/win32';
import type { TranscriptEntry } from '#contracts';
import { commandsIn, recoveriesIn, skillOf, type Recovery } from '#contracts/commands';
import { asCode } from '#contracts/markdown';
import { routineOf, SKILL, skillText, type Skill } from '#contracts/skill';
import type { Lesson } from './lesson.ts';
import { ownSentences } from './own-words.ts';
import { isAboutSpeaker, statementsIn } from './statements.ts';

const MAX_PROCEDURE_STEPS = 8;
const MAX_CHANGE_LENGTH = 200;
/** Matches a request such as "Save this as a skill" or "Please remember this workflow". */
const ASKS_FOR_A_SKILL =
  /^(?:\w+[,!] )?(?:please )?(?:(?:learn|remember) (?:this|that) (?:workflow|procedure)|(?:save|turn) (?:this|that)(?: \w+)? (?:as|into) a skill|(?:create|make) a skill (?:from|for|out of) (?:this|that))\b[^?]*$/i;
/** The programs of one group do the same job, so "use pnpm instead" turns down an earlier `npm`. */
const INTERCHANGEABLE_PROGRAMS = [
  ['npm', 'pnpm', 'yarn', 'bun'],
  ['pip', 'pip3', 'uv', 'poetry', 'conda'],
  ['python', 'python3'],
  ['docker', 'podman', 'docker-compose'],
];
/** Matches the name of a file that configures a checkout: `tox.ini`, `jest.config.js`, `Makefile` or `.env`. */
const SET_UP_FILE =
  /(?:\.(?:json|toml|ya?ml|ini|cfg|conf|properties|gradle|mod)|config\.\w+|(?:Make|Docker|Gem)file|requirements[\w-]*\.txt|^\.[\w.-]+)$/;
/** An error such as "TZ is not set" says that the checkout lacked something. */
const LACKS_SOMETHING =
  /\b(?:not (?:set|found|installed)|cannot find (?:module|package)|no module named|ECONN\w+|out of memory)\b/i;
/** An error such as "unexpected token" comes from a typing mistake, whose fix teaches nothing. */
const SYNTAX_ERROR = /syntax|parse|parsing|unexpected|expected/i;

/** Finds the lessons that need no model and can be cited word for word. The user's own statements come first. */
export function exactLessons(entries: TranscriptEntry[]): Lesson[] {
  const lessons: Lesson[] = [];
  let turn: TranscriptEntry[] = [];
  let worked: TranscriptEntry[] = [];
  for (const entry of entries) {
    if (entry.kind !== 'prompt') {
      turn.push(entry);
      continue;
    }
    const commands = turn.filter(({ kind, text }) => kind === 'command' && commandsIn(text).length > 0);
    if (commands.length > 0) worked = commands.filter(({ outcome }) => outcome === 'ok');
    lessons.push(...procedureAskedFor(entry, worked), ...saidIn(entry, entry !== entries[0], commands));
    turn = [];
  }
  return [...lessons, ...recoveriesIn(entries).flatMap((recovery) => recoveryLesson(recovery, entries))];
}

function saidIn(entry: TranscriptEntry, isReply: boolean, commands: TranscriptEntry[]): Lesson[] {
  return statementsIn(entry.text, isReply)
    .filter(({ quote }) => !ASKS_FOR_A_SKILL.test(quote))
    .map(({ kind, text, quote }) => {
      const isPersonal = isAboutSpeaker(text);
      const type = isPersonal ? 'preference' : 'convention';
      const [whole, choice] = /^(?:Use|Run) (.+?)(?: instead)?\.$/.exec(text) ?? [];
      const replaced = whole && !/\b(?:instead|not|than)\b/.test(choice!) ? replacedBy(choice!, commands) : undefined;
      return {
        kind,
        type,
        isPersonal,
        text: replaced ? text.replace(/(?: instead)?\.$/, () => ` instead of ${asCode(replaced.quote)}.`) : text,
        citations: [{ entry, quote }, ...(replaced ? [replaced] : [])],
      };
    });
}

/** Finds the command that "use X instead" turns down, if there is no doubt which it is. */
function replacedBy(choice: string, commands: TranscriptEntry[]): Lesson['citations'][number] | undefined {
  const words = choice.replaceAll('`', '').split(' ');
  const rivals = INTERCHANGEABLE_PROGRAMS.find((programs) => programs.includes(words[0]!)) ?? [];
  for (const entry of commands.toReversed())
    for (const command of commandsIn(entry.text)) {
      const [program = '', ...rest] = command.split(' ');
      if (command === words.join(' ')) return undefined;
      if (program !== words[0] && rivals.includes(program))
        return { entry, quote: choice.includes('`') && words.length > 1 ? command : program };
      if (choice.startsWith('`') && words.some((word) => [program, ...rest].includes(word)))
        return { entry, quote: command };
    }
  return undefined;
}

function procedureAskedFor(prompt: TranscriptEntry, worked: TranscriptEntry[]): Lesson[] {
  const quote = ownSentences(prompt.text)
    .flat()
    .find((sentence) => ASKS_FOR_A_SKILL.test(sentence));
  const steps = new Map(worked.flatMap((entry) => commandsIn(entry.text).map((command) => [command, entry] as const)));
  const cited = [...steps].slice(-MAX_PROCEDURE_STEPS).map(([quote, entry]) => ({ entry, quote }));
  if (!quote || cited.length === 0) return [];
  const skill = routineOf(cited.map((step) => step.quote));
  return [skillLesson('procedure', skill, [{ entry: prompt, quote: quote.slice(0, 500).toWellFormed() }, ...cited])];
}

function recoveryLesson(recovery: Recovery<TranscriptEntry>, entries: TranscriptEntry[]): Lesson[] {
  const { command, complaint, remedy } = recovery;
  const [failure, ...later] = recovery.entries as [TranscriptEntry, ...TranscriptEntry[]];
  const edits = later.filter(({ kind }) => kind === 'edit');
  if (remedy.kind === 'edit' && !fixesTheSetUp(recovery, edits, entries.slice(0, entries.indexOf(failure)))) return [];
  const skill = skillOf(recovery);
  const changeOf = ({ files = [], text }: TranscriptEntry): string =>
    `${asCode(withoutPrivateFolders(files[0]))}: ${asCode(text)}`;
  if (remedy.kind === 'edit') skill.steps = [...edits.map((edit) => `Change ${changeOf(edit)}.`), skill.steps.at(-1)!];
  const [[program, ...rest], [other, ...same]] = [command.split(' '), remedy.items[0]!.split(' ')];
  // If only the program changed, the lesson is about the program and not about these arguments.
  if (remedy.kind === 'instead' && rest.join() === same.join()) {
    skill.title = `Run ${asCode(other!)} instead of ${asCode(program!)}`;
    skill.conditions = `When ${asCode(program!)} fails${complaint ? ` with ${asCode(complaint)}` : ''}.`;
    skill.steps = [`Run ${asCode(other!)} with the same arguments.`];
    [skill.commands, skill.validation] = [[], 'The command exits with 0.'];
  }
  const remedies = later.flatMap((entry) => {
    const used = commandsIn(entry.text).filter((one) => one === command || remedy.items.includes(one));
    if (entry.kind === 'edit') return { entry, quote: `Changed ${changeOf(entry)}` };
    return used.length > 0 ? { entry, quote: `Worked: ${used.join(' && ')}` } : [];
  });
  const failed = { entry: failure, quote: `Failed: ${command}${complaint ? ` (${complaint})` : ''}` };
  return [skillLesson('recovery', skill, [failed, ...remedies])];
}

/**
 * An edit teaches something if it is small, supplied what the checkout lacked, and did not fix the session's own work.
 */
function fixesTheSetUp({ complaint, remedy }: Recovery, edits: TranscriptEntry[], before: TranscriptEntry[]): boolean {
  if (!complaint || SYNTAX_ERROR.test(complaint) || edits.some(({ text }) => text.length > MAX_CHANGE_LENGTH))
    return false;
  const own = before.flatMap(({ kind, files = [] }) => (kind === 'edit' ? files : []));
  if (remedy.items.some((file) => own.includes(file))) return false;
  return (
    remedy.items.every((file) => SET_UP_FILE.test(basename(file))) ||
    (own.length === 0 && LACKS_SOMETHING.test(complaint))
  );
}

/** A path outside the checkout could reveal its owner's folders, so only the file's name is shown. */
const withoutPrivateFolders = (path = ''): string => (/^(?:[\\/~]|\w:)/.test(path) ? basename(path) : path);

function skillLesson(kind: Lesson['kind'], skill: Skill, citations: Lesson['citations']): Lesson {
  return { kind, text: skillText(skill), type: SKILL, isPersonal: false, citations };
}
