'use client';
import { LineChart } from '@mantine/charts';
import { NativeSelect } from '@mantine/core';
import type { EvalRunHead } from '#contracts';
import { Page, Panel } from '../../kit/layout.tsx';
import { TextLink } from '../../kit/links.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { count, inWords, percent, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';
import { Comparisons } from './comparisons.tsx';
import { Failures } from './failures.tsx';

const PASSED = 'success_rate';
const COLOURS = ['var(--accent)', 'var(--teal)', 'var(--warn)', 'var(--good)', 'var(--bad)'];

function figureOf(
  { summary: { metrics, scored_items, passed_items } }: EvalRunHead,
  metric: string,
): number | undefined {
  return metric !== PASSED ? metrics[metric] : scored_items > 0 ? passed_items / scored_items : undefined;
}

export function Evals() {
  const [filters, change] = useFilters();
  const latest = useCall('listEvalRuns', { limit: 200 });
  const suites = [...new Set(latest.data?.runs.map(({ suite }) => suite))];
  const suite = filters.suite ?? suites[0];
  return (
    <Page
      title="Evals"
      about="Whether the memory helps, as measured by your own suites."
      actions={
        suite && (
          <NativeSelect
            size="xs"
            aria-label="Suite"
            value={suite}
            data={[...new Set([suite, ...suites])]}
            onChange={({ target }) => change({ suite: target.value, run: null, metric: null })}
          />
        )
      }
    >
      <Loaded query={latest}>
        {() =>
          suite ? (
            <Suite suite={suite} />
          ) : (
            <Empty title="No evaluation has been kept">
              Run “memory eval run” on a suite, or the memory_eval loop on the team’s own queries.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Suite({ suite }: { suite: string }) {
  const [{ metric = PASSED, run }, change] = useFilters();
  return (
    <Loaded query={useCall('listEvalRuns', { suite })}>
      {({ runs }) => {
        const metrics = [PASSED, ...new Set(runs.flatMap(({ summary }) => Object.keys(summary.metrics)))];
        const conditions = [...new Set(runs.map(({ condition }) => condition))];
        const points = runs.toReversed().map((run) => ({
          when: new Date(run.created_at).toLocaleString('en', { dateStyle: 'short', timeStyle: 'medium' }),
          [run.condition]: figureOf(run, metric),
        }));
        const opened = run ?? runs[0]?.id;
        const isMixed = new Set(runs.map(({ suite_checksum }) => suite_checksum)).size > 1;
        return (
          <>
            <Panel
              title="Trend"
              about={isMixed && 'The suite has changed between these runs, so not all of them can be compared'}
              actions={
                <NativeSelect
                  size="xs"
                  aria-label="Metric"
                  value={metric}
                  data={metrics.map((value) => ({ value, label: inWords(value) }))}
                  onChange={({ target }) => change({ metric: target.value })}
                />
              }
            >
              <LineChart
                h={220}
                withLegend
                curveType="linear"
                dataKey="when"
                data={points}
                valueFormatter={(value) => value.toFixed(2)}
                xAxisProps={{ minTickGap: 60, padding: { left: 24, right: 24 } }}
                series={conditions.map((name, index) => ({ name, color: COLOURS[index] }))}
              />
            </Panel>
            <Comparisons suite={suite} />
            <Panel title="Runs">
              <Rows
                label="Runs"
                rows={runs}
                columns={[
                  {
                    title: 'Run',
                    isWide: true,
                    cell: ({ id, condition }) => (
                      <TextLink query={{ run: id }} scroll={false} aria-current={id === opened || undefined}>
                        {condition}
                      </TextLink>
                    ),
                  },
                  { title: 'Labels', cell: ({ label_status }) => label_status },
                  {
                    title: 'Passed',
                    isNumber: true,
                    cell: ({ summary: { passed_items: passed, scored_items: scored } }) =>
                      scored > 0 ? `${passed} of ${scored} (${percent(passed / scored)})` : 'not scored',
                  },
                  { title: 'Median ms', isNumber: true, cell: ({ summary }) => summary.latency_ms?.p50.toFixed(0) },
                  { title: 'Tokens', isNumber: true, cell: ({ summary }) => count(summary.token_usage.total_tokens) },
                  { title: 'Commit', cell: ({ git_head }) => git_head?.slice(0, 8) },
                  { title: 'When', cell: ({ created_at }) => <When at={created_at} /> },
                ]}
              />
            </Panel>
            {opened && <Failures id={opened} />}
          </>
        );
      }}
    </Loaded>
  );
}
