import type { Loop, RunSummary } from '#contracts';
import { renderLoop, renderRun, stateOf } from '../../loops/render.ts';
import { counted, oneLine, styled, type Style } from '../../render/terminal.ts';
import { ago, PAGE, type Action, type TabContext, type Row, type Tab } from '../tab.ts';

const TONES: Partial<Record<RunSummary['status'], Style>> = {
  failed: 'red',
  waiting_for_approval: 'yellow',
  running: 'cyan',
};
/** The TUI cannot start a loop that needs an issue, a pull request or a log. */
const needsNothing = ({ triggers }: Loop): boolean =>
  !triggers.some((type) => /issue|pull_request_opened|ci_failed/.test(type));

export const automationsTab: Tab = {
  title: 'Automations',
  short: 'Loops',
  async load(place, { cursor }) {
    const { client, project, features } = place;
    if (!features.loops.available)
      return { summary: 'This server cannot run loops', text: oneLine(features.loops.reason ?? '') };
    const [{ loops }, { runs, nextCursor }, killSwitch] = await Promise.all([
      client.listLoops({ project }),
      client.listRuns({ project, limit: PAGE, cursor }),
      client.getKillSwitch({}),
    ]);
    const enabled = loops.filter(({ settings }) => settings.enabled).length;
    return {
      summary: `${enabled} of ${counted(loops.length, 'loop')} enabled${killSwitch.enabled ? '; the kill switch is on' : ''}; then runs, newest first`,
      headings: ['run', 'loop', 'state', 'about'],
      rows: [...(cursor ? [] : loops.map((loop) => loopRow(place, loop))), ...runs.map((run) => runRow(place, run))],
      text: '',
      nextCursor,
    };
  },
};

function loopRow({ client, project }: TabContext, loop: Loop): Row {
  const target = { project, loop: loop.id };
  const action = (
    key: string,
    label: string,
    question: string,
    work: () => Promise<unknown>,
    said: string,
  ): Action => ({
    key,
    label,
    question,
    run: () => work().then(() => ({ said })),
  });
  const toggle = loop.settings.enabled
    ? action('d', 'disable', `Disable ${loop.id}?`, () => client.disableLoop(target), 'Disabled.')
    : action(
        'e',
        'enable',
        `Let events start ${loop.id}?`,
        () => client.enableLoop({ ...target, explicitUserApproval: true }),
        'Enabled.',
      );
  const start = action('!', 'run', `Run ${loop.id} now?`, () => client.runLoop(target), 'Started.');
  return {
    key: loop.id,
    cells: ['', loop.id, stateOf(loop), loop.description],
    tone: loop.settings.enabled ? 'green' : undefined,
    detail: () => renderLoop(loop),
    actions: needsNothing(loop) ? [start, toggle] : [toggle],
  };
}

function runRow({ client }: TabContext, { id, loopId, status, createdAt, summary, error }: RunSummary): Row {
  return {
    key: id,
    cells: [ago(createdAt), loopId, status === 'waiting_for_approval' ? 'waiting' : status, error ?? summary ?? ''],
    tone: TONES[status],
    async detail() {
      const run = await client.getRun({ id });
      const timeline = run.traces.map(({ at, title }) => `${styled('dim', at.slice(11, 19))} ${oneLine(title)}`);
      return `${renderRun(run)}\n\n${timeline.join('\n')}`;
    },
  };
}
