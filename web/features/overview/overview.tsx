'use client';
import { BarChart } from '@mantine/charts';
import { Group, Stack, Text } from '@mantine/core';
import { Figure, Page, Panel } from '../../kit/layout.tsx';
import { MemoryLink, TagLink, TextLink, ProjectLink } from '../../kit/links.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { count, counted, percent, Verbatim, When, type Tone } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useDashboard, type Values } from '../../shell/dashboard.ts';
import { Staleness } from '../memories/staleness.tsx';
import { useWaiting } from '../review/waiting.ts';
import { Week } from './week.tsx';

const STALE_SHOWN = 3;

const dayOf = (day: string): string =>
  new Date(day).toLocaleDateString('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function Overview() {
  const { project, projects } = useDashboard();
  const [growth, stats] = [useCall('projectGrowth', {}), useCall('projectStats', {})];
  const remotes = projects.find(({ slug }) => slug === project)?.remotes ?? [];
  return (
    <Page title="Overview" about={[project, ...remotes].join(' · ')}>
      <Week />
      <Loaded query={growth}>
        {({ active, anchored, stale, days }) => (
          <>
            <div className="figures">
              <Figure
                label="Active memories"
                value={count(active)}
                note={
                  stats.data?.lastChangeAt && (
                    <>
                      last change <When at={stats.data.lastChangeAt} />
                    </>
                  )
                }
              />
              <Figure
                label="Added"
                value={count(days.reduce((sum, { added }) => sum + added, 0))}
                note={`in the last ${days.length} days`}
              />
              <Figure
                label="Anchored to code"
                value={count(anchored)}
                note={active > 0 && `${percent(anchored / active)} of all`}
              />
              <Figure
                label="Fresh"
                value={active > 0 ? `${Math.floor((100 * (active - stale)) / active)}%` : '–'}
                note={`${count(stale)} stale`}
              />
            </div>
            <div className="with-aside">
              <Panel title="Growth" about="Memories added each day, in UTC">
                {days.some(({ added }) => added > 0) ? (
                  <BarChart
                    h={200}
                    data={days.map(({ day, added }) => ({ day: dayOf(day), added }))}
                    dataKey="day"
                    series={[{ name: 'added', color: 'var(--accent)' }]}
                    yAxisProps={{ allowDecimals: false }}
                    xAxisProps={{ minTickGap: 40 }}
                  />
                ) : (
                  <Empty title="Nothing was added lately">
                    Run “memory ingest” in a checkout, or connect an agent as shown below.
                  </Empty>
                )}
              </Panel>
              <Attention stale={stale} />
            </div>
            {stale > 0 && <StaleMemories total={stale} />}
          </>
        )}
      </Loaded>
      <div className="with-aside">
        <Panel title="Connect an agent" about="Once, in a checkout of this project">
          <Verbatim
            isCode
          >{`memory login ${location.origin}   # only for a team's server\nmemory setup   # connects the agents that are installed`}</Verbatim>
          <Text size="sm" c="dimmed">
            Any other MCP client connects to {location.origin}/mcp with an agent’s token from{' '}
            <TextLink page="/settings/" query={{ tab: 'tokens' }}>
              Settings
            </TextLink>
            .
          </Text>
        </Panel>
        <Panel title="Topics">
          <Loaded query={stats}>
            {({ topTags }) => (
              <Group gap={6}>
                {topTags.map(({ tag, count: uses }) => (
                  <TagLink key={tag} tag={tag}>{`${tag} ${count(uses)}`}</TagLink>
                ))}
                {topTags.length === 0 && (
                  <Text size="sm" c="dimmed">
                    No memory has a tag yet.
                  </Text>
                )}
              </Group>
            )}
          </Loaded>
        </Panel>
      </div>
    </Page>
  );
}

const StaleMemories = ({ total }: { total: number }) => (
  <Panel
    title="Stale memories"
    actions={
      total > STALE_SHOWN && (
        <TextLink page="/memories/" query={{ status: 'stale' }}>
          All {count(total)}
        </TextLink>
      )
    }
  >
    <Loaded query={useCall('listMemories', { stale: true, limit: STALE_SHOWN })}>
      {({ memories }) =>
        memories.map((memory) => (
          <Stack key={memory.id} gap={4}>
            <MemoryLink id={memory.id}>{memory.summary}</MemoryLink>
            <Staleness memory={memory} />
          </Stack>
        ))
      }
    </Loaded>
  </Panel>
);

function Attention({ stale }: { stale: number }) {
  const { proposals, approvals, status } = useWaiting();
  const collisions =
    useCall('listWorkspaces', {}).data?.warnings.filter(({ workspaceIds }) => workspaceIds.length > 1) ?? [];
  const { pending = 0, model } = status?.indexing ?? {};
  const all: [number, string, Tone, string, Values?][] = [
    [
      approvals,
      counted(approvals, 'action waits', 'actions wait') + ' for approval',
      'warn',
      '/review/',
      { kind: 'approval' },
    ],
    [proposals, counted(proposals, 'proposal') + ' to review', 'accent', '/review/'],
    [stale, counted(stale, 'stale memory', 'stale memories'), 'warn', '/memories/', { status: 'stale' }],
    [collisions.length, counted(collisions.length, 'collision') + ' between agents', 'bad', '/agents/'],
    [
      status?.errorsLastDay ?? 0,
      counted(status?.errorsLastDay ?? 0, 'error') + ' in the last day',
      'bad',
      '/activity/',
      { level: 'error' },
    ],
    [Number(model?.state === 'unavailable'), 'Search is by keyword only', 'bad', '/settings/', { tab: 'server' }],
    [
      pending,
      counted(pending, 'memory is', 'memories are') + ' being indexed',
      'accent',
      '/settings/',
      { tab: 'server' },
    ],
  ];
  const items = all.filter(([number]) => number > 0);
  return (
    <Panel title="Needs attention">
      <Stack gap={6}>
        {items.map(([, text, tone, page, query]) => (
          <ProjectLink key={text} page={page} query={query} className="notice quiet-link" data-tone={tone}>
            {text}
          </ProjectLink>
        ))}
        {items.length === 0 && <Empty title="Nothing needs attention">No review waits, and nothing is stale.</Empty>}
      </Stack>
    </Panel>
  );
}
