'use client';
import { Stack, Text } from '@mantine/core';
import type { Workspace, WorkspaceWarning } from '#contracts';
import { WORKSPACE_LIMITS } from '#contracts/limits';
import { Choice, Figure, Page, Panel } from '../../kit/layout.tsx';
import { Pager, Rows } from '../../kit/rows.tsx';
import { Empty, Loaded, Notice } from '../../kit/states.tsx';
import { count, inWords, Status, Tag, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';

const LINES = {
  same: ['the same lines', 'bad'],
  unknown: ['lines unknown', 'warn'],
  different: ['different lines', undefined],
} as const;

const whoOf = ({ writerId, agentCli }: Workspace): string => (agentCli ? `${writerId} (${agentCli})` : writerId);

export function Agents() {
  const [{ status, cursor }] = useFilters();
  const listing = useCall(
    'listWorkspaces',
    { status: status === 'all' ? 'all' : 'active' },
    { keepsPreviousData: true },
  );
  // The active workspaces are fetched separately, since the latest ones may not include them all.
  const active =
    useCall('listWorkspaces', { status: 'active', limit: WORKSPACE_LIMITS.compared }).data?.workspaces ?? [];
  const [sessions, watchers] = [
    useCall('listSessions', { cursor, limit: 25 }, { keepsPreviousData: true }),
    useCall('listWatchers', {}),
  ];
  const shown = sessions.data?.sessions ?? [];
  return (
    <Page title="Agents" about="Who works where, and who is in whose way.">
      <div className="figures">
        <Figure label="Active workspaces" value={count(active.length)} />
        <Figure label="Warnings" value={count(listing.data?.warnings.length ?? 0)} />
        <Figure label="Sessions at work" value={count(watchers.data?.sessions.working ?? 0)} />
        <Figure
          label="Tokens used"
          value={count(shown.reduce((sum, { tokens }) => sum + tokens.total, 0))}
          note="by the sessions below"
        />
      </div>
      <Loaded query={listing}>
        {({ workspaces, warnings }) => (
          <>
            {warnings.length > 0 && (
              <Panel title="Collisions and warnings">
                {warnings.map((warning, index) => (
                  <Collision key={index} warning={warning} workspaces={active} />
                ))}
              </Panel>
            )}
            <Panel
              title="Workspaces"
              actions={<Choice name="status" label="Workspaces" options={{ active: 'Active', all: 'Latest 100' }} />}
            >
              <Rows
                label="Workspaces"
                rows={workspaces}
                empty={
                  <Empty title="Nobody is at work">
                    After “memory setup claude”, each session shows here by itself.
                  </Empty>
                }
                columns={[
                  { title: 'Who', cell: whoOf },
                  {
                    title: 'Task and place',
                    isWide: true,
                    cell: ({ task, hostname, worktreePath }) => (
                      <>
                        {task}
                        <Text size="xs" c="dimmed">
                          {hostname}:{worktreePath}
                        </Text>
                      </>
                    ),
                  },
                  {
                    title: 'Branch',
                    cell: ({ branch }) => <span title={branch ?? undefined}>{branch ?? 'detached'}</span>,
                  },
                  { title: 'Files changed', isNumber: true, cell: ({ changeCount }) => count(changeCount) },
                  { title: 'Status', cell: ({ status }) => <Status value={status} /> },
                  { title: 'Last seen', cell: ({ lastHeartbeatAt }) => <When at={lastHeartbeatAt} /> },
                ]}
              />
            </Panel>
          </>
        )}
      </Loaded>
      <Panel title="Sessions" about="A transcript is its owner’s alone; these are the summaries.">
        <Loaded query={sessions}>
          {({ sessions, nextCursor }) => (
            <>
              <Rows
                label="Sessions"
                rows={sessions}
                empty={
                  <Empty title="No session has been recorded">
                    Run “memory setup” in a checkout to record its sessions.
                  </Empty>
                }
                columns={[
                  { title: 'Who', cell: ({ owner, agentCli }) => `${owner} (${agentCli})` },
                  {
                    title: 'Model and branch',
                    isWide: true,
                    cell: ({ model, branch }) => [model, branch].filter(Boolean).join(' on '),
                  },
                  { title: 'State', cell: ({ state }) => <Status value={state} /> },
                  { title: 'Edits', isNumber: true, cell: ({ counts }) => count(counts.edits) },
                  { title: 'Tokens in', isNumber: true, cell: ({ tokens }) => count(tokens.input) },
                  {
                    title: 'Cached',
                    isNumber: true,
                    cell: ({ tokens }) => count(tokens.cacheRead + tokens.cacheWrite),
                  },
                  { title: 'Out', isNumber: true, cell: ({ tokens }) => count(tokens.output) },
                  { title: 'Last active', cell: ({ lastActivityAt }) => <When at={lastActivityAt} /> },
                ]}
              />
              <Pager next={nextCursor} />
            </>
          )}
        </Loaded>
      </Panel>
      <Panel title="Watchers">
        <Loaded query={watchers}>
          {({ watchers }) => (
            <Rows
              label="Watchers"
              rows={watchers}
              empty={<Empty title="No watcher is running">“memory watcher” records sessions while they run.</Empty>}
              columns={[
                { title: 'Who', cell: ({ owner }) => owner },
                {
                  title: 'Where',
                  isWide: true,
                  cell: ({ hostname, mode, pid }) => `${hostname}, ${mode}, process ${pid}`,
                },
                { title: 'Sessions', isNumber: true, cell: ({ sessions }) => sessions },
                { title: 'Health', cell: ({ health }) => <Status value={health} /> },
                { title: 'Last seen', cell: ({ lastHeartbeatAt }) => <When at={lastHeartbeatAt} /> },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

function Collision({
  warning: { code, message, workspaceIds, overlaps },
  workspaces,
}: {
  warning: WorkspaceWarning;
  workspaces: Workspace[];
}) {
  // The workspaces keep the warning's order, which matches the order of the line ranges in its details.
  const involved = workspaceIds.flatMap((id) => workspaces.find((workspace) => workspace.id === id) ?? []);
  const plain = involved.map(
    (it) => `${whoOf(it)} ${it.branch ? `on ${it.branch}` : `in ${it.hostname}:${it.worktreePath}`}`,
  );
  const names = plain.map((name, index) =>
    plain.indexOf(name) === plain.lastIndexOf(name) ? name : `${name} (${involved[index]!.id.slice(-4)})`,
  );
  const linesOf = (detail: string): string => {
    const sides = detail.replace(/^\w+ lines: /, '').split(' against ');
    return sides.length === 2 && names.length === 2
      ? sides.map((lines, index) => `${names[index]}: ${lines}`).join('; ')
      : sides.join(' against ');
  };
  return (
    <Notice tone={overlaps?.some(({ lines }) => lines === 'same') ? 'bad' : 'warn'}>
      <Text fw={600} size="sm">
        {overlaps ? 'The same files' : inWords(code).replace(/^./, (letter) => letter.toUpperCase())}:{' '}
        {names.join(' and ')}
      </Text>
      <Stack gap={4} mt={4} fz="sm">
        {overlaps?.map(({ path, lines, detail }) => (
          <div key={path}>
            {path} <Tag tone={LINES[lines][1]}>{LINES[lines][0]}</Tag> {linesOf(detail)}
          </div>
        )) ?? message}
      </Stack>
    </Notice>
  );
}
