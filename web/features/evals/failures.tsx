import { Group } from '@mantine/core';

import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { inWords, Tag, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { stageOfFailure } from './stages.ts';

const SHOWN = 100;

export function Failures({ id }: { id: string }) {
  return (
    <Loaded query={useCall('getEvalRun', { id }, { isManual: true })}>
      {({ results, condition, created_at }) => {
        // An item that fails in several repeats is listed once.
        const failed = Map.groupBy(
          results.filter(({ success }) => success === false),
          ({ item_id }) => item_id,
        );
        const failures = [...failed.values()].map(([result]) => ({ ...result!, stage: stageOfFailure(result!) }));
        const stages = [...Map.groupBy(failures, ({ stage }) => stage)].sort(([, a], [, b]) => b.length - a.length);
        return (
          <Panel
            title="Failures by stage"
            about={
              <>
                Of {condition}, <When at={created_at} />
                {failures.length > SHOWN && `; the first ${SHOWN} are listed`}
              </>
            }
          >
            <Group gap="xs">
              {stages.map(([stage, { length }]) => (
                <Tag key={stage} tone="bad">
                  {stage}: {length}
                </Tag>
              ))}
            </Group>
            <Rows
              label="Failures"
              rows={stages.flatMap(([, failed]) => failed).slice(0, SHOWN)}
              empty={<Empty title="No item failed in this run" />}
              columns={[
                { title: 'Item', cell: ({ item_id }) => item_id },
                { title: 'Stage', cell: ({ stage }) => stage },
                {
                  title: 'Scores',
                  isWide: true,
                  cell: ({ scores }) =>
                    Object.entries(scores)
                      .map(([name, score]) => `${inWords(name)} ${score.toFixed(2)}`)
                      .join(' · '),
                },
              ]}
            />
          </Panel>
        );
      }}
    </Loaded>
  );
}
