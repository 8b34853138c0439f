import type { Output, RawInput } from '#contracts';
import { ProblemError } from '#contracts/errors';
import { LEARNING_MODES, LEARNING_SENSITIVITIES } from '#contracts/learning';
import { usageError } from '../exit-codes.ts';
import { minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const SETTINGS = {
  mode: { variable: 'MEMORY_LEARNING', label: 'Learning', values: LEARNING_MODES },
  sensitivity: { variable: 'MEMORY_LEARNING_SENSITIVITY', label: 'Sensitivity', values: LEARNING_SENSITIVITIES },
};
export type Setting = keyof typeof SETTINGS;
const NAMES = Object.keys(SETTINGS) as Setting[];

const titled = (value: string): string => value.charAt(0).toUpperCase() + value.slice(1);

type State = Output<'learningStatus'>;

export async function learningState(session: Session): Promise<State> {
  const { client, project } = await session.open();
  return client.learningStatus({ project });
}

/** Saves each value for the embedded server's next start. The value `next` selects the following one in the cycle. */
export async function changeLearning(session: Session, changes: Partial<Record<Setting, string>>): Promise<State> {
  const state = await learningState(session);
  const chosen = NAMES.flatMap((name) => {
    const values: readonly string[] = SETTINGS[name].values;
    const given = changes[name]?.toLowerCase();
    const value =
      given === 'next' ? values[(values.indexOf(state.pending[name] ?? state[name]) + 1) % values.length] : given;
    if (value !== undefined && !values.includes(value)) throw usageError(`The ${name} is one of ${values.join(', ')}.`);
    return value ? { name, variable: SETTINGS[name].variable, value } : [];
  });
  const { client, embedded, url } = await session.connection();
  if (!embedded)
    throw new ProblemError(
      'forbidden',
      `Learning is ${titled(state.mode)} and ${titled(state.sensitivity)} on ${url}, and nothing was changed here. Ask that server's operator to set ${chosen.map(({ variable, value }) => `${variable}=${value}`).join(' and ')} and restart it.`,
    );
  const saved: RawInput<'changeLearning'> = Object.fromEntries(chosen.map(({ name, value }) => [name, value]));
  return { ...state, ...(await client.changeLearning(saved)) };
}

export function describeSetting(state: State, name: Setting): string {
  const { label } = SETTINGS[name];
  const [now, pending] = [titled(state[name]), state.pending[name]];
  return pending
    ? `${label}: ${titled(pending)} after a restart; ${now} until then. Run "memory down", and the next command starts the server again.`
    : `${label}: ${now}`;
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
