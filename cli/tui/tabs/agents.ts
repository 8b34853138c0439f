import type { SessionSummary, WatcherPresence } from '#contracts';
import { counted, fields, minuteOf } from '../../render/terminal.ts';
import { describeTokens, grouped } from '../../render/tokens.ts';
import { branchOf, renderWorkspace } from '../../render/workspace.ts';
import { ago, PAGE, type Row, type Tab } from '../tab.ts';

export const agentsTab: Tab = {
  title: 'Agents',
  async load({ client, project }, { cursor }) {
    const { workspaces, warnings, nextCursor } = await client.listWorkspaces({
      project,
      status: 'all',
      limit: PAGE,
      cursor,
    });
    const active = workspaces.filter(({ status }) => status === 'active');
    const collisions = warnings.filter(({ workspaceIds }) => workspaceIds.length > 1);
    const rows = [...new Set([...active, ...workspaces])].map((workspace): Row => {
      const { id, status, writerId, agentCli, dirtyCount, lastHeartbeatAt, task } = workspace;
      const collides = collisions.some(({ workspaceIds }) => workspaceIds.includes(id));
      return {
        key: id,
        cells: [
          ago(lastHeartbeatAt),
          collides ? 'collides' : status,
          [writerId, agentCli].filter(Boolean).join('/'),
          branchOf(workspace),
          String(dirtyCount),
          task ?? '',
        ],
        tone: collides ? 'red' : status === 'active' ? undefined : 'dim',
        detail: () =>
          renderWorkspace({ ...workspace, warnings: warnings.filter(({ workspaceIds }) => workspaceIds.includes(id)) }),
      };
    });
    return {
      summary: `${active.length} at work, ${counted(collisions.length, 'collision')}`,
      headings: ['heard', 'state', 'who', 'branch', 'dirty', 'task'],
      text: 'No agent has worked here yet. "memory setup claude" connects one.',
      rows,
      nextCursor,
    };
  },
};

export const watchersTab: Tab = {
  title: 'Watchers',
  async load({ client, project }, { cursor }) {
    const [{ watchers, sessions: counts }, { sessions, nextCursor }] = await Promise.all([
      client.listWatchers({ project }),
      client.listSessions({ project, limit: PAGE, cursor }),
    ]);
    return {
      summary: `${counted(watchers.length, 'watcher')}; sessions: ${counts.working} working, ${counts.waiting} waiting, ${counts.done} done`,
      headings: ['heard', 'what', 'state', 'who', 'details'],
      rows: [...watchers.map(watcherRow), ...sessions.map(sessionRow)],
      text: 'No session has been recorded. "memory watcher enable" records those of a repository.',
      nextCursor,
    };
  },
};

function watcherRow({
  id,
  owner,
  hostname,
  mode,
  pid,
  health,
  sessions,
  failing,
  startedAt,
  lastHeartbeatAt,
}: WatcherPresence): Row {
  const follows = counted(sessions, 'session');
  return {
    key: id,
    cells: [ago(lastHeartbeatAt), 'watcher', health, `${owner}@${hostname}`, `follows ${follows}`],
    tone: health === 'healthy' ? 'green' : 'red',
    detail: () =>
      fields({
        watcher: `${mode}, pid ${pid} on ${hostname}`,
        follows: `${follows}, of which ${failing} cannot be uploaded`,
        started: minuteOf(startedAt),
        heartbeat: minuteOf(lastHeartbeatAt),
      }),
  };
}

function sessionRow(session: SessionSummary): Row {
  const { id, agentCli, state, tokens, counts } = session;
  const work = `${counted(counts.prompts, 'prompt')}, ${counted(counts.edits, 'edit')}`;
  return {
    key: id,
    cells: [
      ago(session.lastActivityAt),
      agentCli,
      state,
      `${session.owner}@${session.hostname}`,
      `${work}, ${grouped(tokens.total)} tokens`,
    ],
    detail: () =>
      fields({
        session: `${id} (${session.agentSessionId})`,
        model: session.model,
        branch: session.branch,
        started: minuteOf(session.startedAt),
        work: `${work}, ${counted(counts.commands, 'command')}, ${counted(counts.failures, 'failure')}`,
        tokens: describeTokens(tokens),
        files: session.files.join(', '),
      }),
  };
}
