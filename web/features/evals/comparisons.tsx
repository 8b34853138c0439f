import type { MetricDelta } from '#contracts';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { counted, inWords, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';

const SHOWN = 5;

const signed = (value: number): string => `${value > 0 ? '+' : ''}${value.toFixed(2)}`;

export function Comparisons({ suite }: { suite: string }) {
  return (
    <Loaded query={useCall('listEvalComparisons', { suite, limit: SHOWN })}>
      {({ comparisons }) =>
        comparisons.length === 0 ? (
          <Panel title="Comparisons">
            <Empty title="None for this suite">
              “memory eval compare” holds two runs against each other, item by item.
            </Empty>
          </Panel>
        ) : (
          comparisons.map((one) => {
            const success: MetricDelta = {
              items: one.paired_items,
              baseline_mean: one.baseline_success_rate,
              candidate_mean: one.candidate_success_rate,
              mean_delta: one.success_rate_delta,
              ci95_low: one.success_rate_ci95_low,
              ci95_high: one.success_rate_ci95_high,
            };
            const rows = Object.entries({ success_rate: success, ...one.metric_deltas }).map(([id, delta]) => ({
              id,
              ...delta,
            }));
            const title = `${one.candidate_condition} against ${one.baseline_condition}`;
            return (
              <Panel
                key={one.id}
                title={title}
                about={
                  <>
                    {counted(one.paired_items, 'paired item')}: {one.mcnemar_b} gained, {one.mcnemar_c} lost, McNemar p
                    = {one.mcnemar_p_value.toPrecision(2)} · <When at={one.created_at} />
                  </>
                }
              >
                <Rows
                  label={`${title}, ${one.id}`}
                  rows={rows}
                  columns={[
                    { title: 'Metric', isWide: true, cell: ({ id }) => inWords(id) },
                    { title: 'Baseline', isNumber: true, cell: ({ baseline_mean }) => baseline_mean.toFixed(2) },
                    { title: 'Candidate', isNumber: true, cell: ({ candidate_mean }) => candidate_mean.toFixed(2) },
                    { title: 'Change', isNumber: true, cell: ({ mean_delta }) => signed(mean_delta) },
                    {
                      title: '95% interval',
                      cell: (delta) => (
                        <>
                          <Interval {...delta} /> {signed(delta.ci95_low)} to {signed(delta.ci95_high)}
                        </>
                      ),
                    },
                  ]}
                />
              </Panel>
            );
          })
        )
      }
    </Loaded>
  );
}

/** Draws the interval on a scale from -1 to 1. It is coloured only if it excludes zero. */
function Interval({ mean_delta: change, ci95_low: low, ci95_high: high }: MetricDelta) {
  const x = (value: number): number => 90 + 85 * Math.max(-1, Math.min(1, value));
  return (
    <svg className="interval" viewBox="0 0 180 16" data-tone={low > 0 || high < 0 ? 'accent' : undefined} aria-hidden>
      <path d="M90 0v16M5 8h170" stroke="var(--mantine-color-default-border)" />
      <line x1={x(low)} x2={x(high)} y1={8} y2={8} strokeWidth={3} strokeLinecap="round" />
      <circle cx={x(change)} cy={8} r={3.5} />
    </svg>
  );
}
