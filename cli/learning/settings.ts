import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { HOME_FILES } from '#contracts/embedded';
import { ProblemError } from '#contracts/errors';
import { LEARNING_MODES, LEARNING_SENSITIVITIES } from '#contracts/learning';
import { homeFolder } from '../connection/home.ts';
import { usageError } from '../exit-codes.ts';
import { minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const SETTINGS = {
  mode: { variable: 'MEMORY_LEARNING', label: 'Learning', values: LEARNING_MODES },
  sensitivity: { variable: 'MEMORY_LEARNING_SENSITIVITY', label: 'Sensitivity', values: LEARNING_SENSITIVITIES },
};
export type Setting = keyof typeof SETTINGS;
const NAMES = Object.keys(SETTINGS) as Setting[];

const settingsFile = (): string => join(homeFolder(), HOME_FILES.settings);
const titled = (value: string): string => value.charAt(0).toUpperCase() + value.slice(1);

/** The server's settings, with what the embedded one will take at its next start. */
export async function learningState(session: Session) {
  const { client, project } = await session.open();
  const status = await client.learningStatus({ project });
  const isSaved = (await session.connection()).embedded && existsSync(settingsFile());
  const saved = isSaved ? parseEnv(new TextDecoder().decode(readFileSync(settingsFile()))) : {};
  const pending: Partial<Record<Setting, string>> = {};
  for (const name of NAMES) {
    const value = saved[SETTINGS[name].variable]?.trim().toLowerCase();
    if (value && value !== status[name]) pending[name] = value;
  }
  return { ...status, pending };
}
type State = Awaited<ReturnType<typeof learningState>>;

/** Saves each value for the embedded server's next start. `next` stands for the one that follows in the cycle. */
export async function changeLearning(session: Session, changes: Partial<Record<Setting, string>>): Promise<State> {
  const state = await learningState(session);
  const chosen = NAMES.flatMap((name) => {
    const values: readonly string[] = SETTINGS[name].values;
    const given = changes[name]?.toLowerCase();
    const value =
      given === 'next' ? values[(values.indexOf(state.pending[name] ?? state[name]) + 1) % values.length] : given;
    if (value !== undefined && !values.includes(value)) throw usageError(`The ${name} is one of ${values.join(', ')}.`);
    return value ? { variable: SETTINGS[name].variable, value } : [];
  });
  const { embedded, url } = await session.connection();
  if (!embedded)
    throw new ProblemError(
      'forbidden',
      `Learning is ${titled(state.mode)} and ${titled(state.sensitivity)} on ${url}, and nothing was changed here. Ask that server's operator to set ${chosen.map(({ variable, value }) => `${variable}=${value}`).join(' and ')} and restart it.`,
    );
  for (const { variable, value } of chosen) saveSetting(settingsFile(), variable, value);
  return learningState(session);
}

export function describeSetting(state: State, name: Setting): string {
  const { variable, label } = SETTINGS[name];
  const [now, pending] = [titled(state[name]), state.pending[name]];
  const line = pending
    ? `${label}: ${titled(pending)} after a restart; ${now} until then. Run "memory down", and the next command starts the server again.`
    : `${label}: ${now}`;
  return process.env[variable] && pending
    ? `${line}\n${variable} is set in your environment, which overrides ${settingsFile()}. Unset it first.`
    : line;
}

export function describeLearning(state: State): string {
  const rows = state.sessions.map(({ id, at, outcome, score, signals, staged, promoted }) =>
    [id, minuteOf(at), outcome, staged, promoted, score, signals.join(', ')].map(String),
  );
  const headings = ['session', 'when', 'outcome', 'staged', 'promoted', 'score', 'signals'];
  return [
    ...NAMES.map((name) => describeSetting(state, name)),
    ...(rows.length > 0 ? ['', table(headings, rows)] : []),
  ].join('\n');
}

/** Read and written as Latin-1, so that every other byte stays as it is. */
export function saveSetting(path: string, variable: string, value: string): void {
  const exists = existsSync(path);
  const file = exists ? realpathSync(path) : path;
  const text = exists ? readFileSync(file, 'latin1') : '';
  if (text.includes('\0')) throw usageError(`${path} is not UTF-8. Save it as UTF-8, and try again.`);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const assignment = new RegExp(`^((?:\xef\xbb\xbf)?[ \\t]*(?:export +)?${variable}[ \\t]*=)[ \\t]*[^\\s#]*`, 'gm');
  const changed = assignment.test(text)
    ? text.replace(assignment, `$1${value}`)
    : `${text}${/(?:^|^\xef\xbb\xbf|\n)$/.test(text) ? '' : newline}${variable}=${value}${newline}`;
  mkdirSync(join(file, '..'), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, changed, { encoding: 'latin1', mode: exists ? statSync(file).mode : 0o600 });
  renameSync(`${file}.${process.pid}`, file);
}
