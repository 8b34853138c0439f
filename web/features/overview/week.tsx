import { Text } from '@mantine/core';
import { truncate } from '#contracts/text';
import { Panel } from '../../kit/layout.tsx';
import { MemoryLink, TextLink } from '../../kit/links.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Loaded } from '../../kit/states.tsx';
import { count, counted } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';

const Counts = ({
  label,
  unit,
  rows,
  empty,
}: {
  label: string;
  unit: string;
  rows: { id: string; summary: string; times: number }[];
  empty: string;
}) => (
  <Rows
    label={label}
    rows={rows}
    empty={
      <Text size="sm" c="dimmed">
        {empty}
      </Text>
    }
    columns={[
      {
        title: 'Memory',
        isWide: true,
        cell: ({ id, summary }) => <MemoryLink id={id}>{truncate(summary, 90)}</MemoryLink>,
      },
      { title: unit, isNumber: true, cell: ({ times }) => count(times) },
    ]}
  />
);

export const Week = () => (
  <Loaded query={useCall('usageThisWeek', {})}>
    {({ sessions, times, told, helpful }) => (
      <div className="halves">
        <Panel
          title="What agents were told this week"
          about={times > 0 && `${counted(times, 'time')}, in ${counted(sessions, 'session')}`}
          actions={<TextLink page="/usage/">Usage</TextLink>}
        >
          <Counts
            label="Told this week"
            unit="Times"
            rows={told}
            empty="Nothing so far. Connect an agent as shown below."
          />
        </Panel>
        <Panel
          title="What helped"
          about={helpful.total > 0 && `${counted(helpful.total, 'memory', 'memories')} marked helpful`}
        >
          <Counts
            label="Helpful"
            unit="Marks"
            rows={helpful.memories.map((memory) => ({ ...memory, times: memory.helpful }))}
            empty="Nothing has been marked helpful yet. Agents can mark a memory, and so can you on its page."
          />
        </Panel>
      </div>
    )}
  </Loaded>
);
