import { NativeSelect } from '@mantine/core';
import { describeBlocks } from '#contracts/describe-loops';
import { RUN_STATUSES } from '#contracts/loops';
import { Panel } from '../../kit/layout.tsx';
import { TextLink } from '../../kit/links.tsx';
import { Pager, Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { count, inWords, Status, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';

export function Runs({ loopId }: { loopId?: string }) {
  const [{ status, cursor }, change] = useFilters();
  const runs = useCall('listRuns', { loopId, status, cursor }, { keepsPreviousData: true });
  const statuses = [
    { value: '', label: 'Any status' },
    ...RUN_STATUSES.map((value) => ({ value, label: inWords(value) })),
  ];
  return (
    <Panel
      title="Runs"
      actions={
        <NativeSelect
          size="xs"
          aria-label="Status"
          value={status ?? ''}
          data={statuses}
          onChange={({ target }) => change({ status: target.value })}
        />
      }
    >
      <Loaded query={runs}>
        {({ runs, nextCursor }) => (
          <>
            <Rows
              label="Runs"
              rows={runs}
              empty={<Empty title="No runs">Open a loop and choose “Run now”. It need not be enabled.</Empty>}
              columns={[
                {
                  title: 'Run',
                  cell: ({ id, loopId }) => (
                    <TextLink page="/automations/" query={{ run: id }}>
                      {loopId}
                    </TextLink>
                  ),
                },
                { title: 'Status', cell: ({ status }) => <Status value={status} /> },
                {
                  title: 'Outcome',
                  isWide: true,
                  cell: ({ error, summary, blockedReasons }) =>
                    error ??
                    (blockedReasons.length > 0 ? `Blocked because ${describeBlocks(blockedReasons)}` : summary),
                },
                {
                  title: 'Trigger',
                  cell: ({ triggerType, dryRun }) => inWords(triggerType) + (dryRun ? ', dry run' : ''),
                },
                { title: 'Tokens', isNumber: true, cell: ({ cost }) => count(cost.tokens) },
                { title: 'Started', cell: ({ createdAt }) => <When at={createdAt} /> },
              ]}
            />
            <Pager next={nextCursor} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
