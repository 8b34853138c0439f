import { BarChart } from '@mantine/charts';
import { Text } from '@mantine/core';
import type { SearchResult } from '#contracts';
import { cautionsOf } from '#contracts/citation';
import { Panel } from '../../kit/layout.tsx';
import { MemoryLink } from '../../kit/links.tsx';
import { Rows, type Column } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { inWords } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import type { Asked } from './asked.ts';

const STAGES = [
  { name: 'fused', label: 'Keywords and meaning', color: 'var(--mantine-color-dimmed)' },
  { name: 'context', label: 'With context', color: 'var(--teal)' },
  { name: 'truth', label: 'After staleness', color: 'var(--accent)' },
] as const;

type Stage = 'lexical' | 'semantic' | 'fused' | 'context' | 'truth';

function notesOn(result: SearchResult): string {
  const boosts = Object.entries(result.explain?.context.boosts ?? {}).filter(([, gain]) => Math.abs(gain) >= 0.005);
  return [
    ...boosts.map(([signal, gain]) => `${inWords(signal)} ${gain > 0 ? '+' : ''}${gain.toFixed(2)}`),
    ...(result.private ? ['your private session note'] : []),
    ...cautionsOf(result),
  ].join(' · ');
}

export function Evidence({ asked }: { asked: Asked }) {
  const search = useCall('search', { ...asked, explain: true }, { isManual: true });
  const explain = search.data?.explain;
  // The last stage's scores are shares of the best, so the two stages before it are scaled to match.
  const best = Math.max(0, ...(search.data?.results.map((result) => result.explain?.context.score ?? 0) ?? [])) || 1;
  const scoreOf = (result: SearchResult, stage: Stage): number | undefined => {
    const score = result.explain?.[stage]?.score;
    return score && (stage === 'fused' || stage === 'context') ? score / best : score;
  };
  const scoreColumn = (title: string, stage: Stage): Column<SearchResult> => ({
    title,
    isNumber: true,
    cell: (result) => scoreOf(result, stage)?.toFixed(2) ?? '–',
  });
  return (
    <Panel
      title="Evidence"
      about={
        explain &&
        `${explain.candidates.lexical} candidates by keyword and ${explain.candidates.semantic} by meaning; ${explain.abstain.reason}`
      }
    >
      <Loaded query={search}>
        {({ results }) => (
          <>
            {results.length > 0 && (
              <BarChart
                h={200}
                withLegend
                dataKey="place"
                series={[...STAGES]}
                valueFormatter={(score) => score.toFixed(2)}
                data={results.map((result, index) => ({
                  place: `#${index + 1}`,
                  ...Object.fromEntries(STAGES.map(({ name }) => [name, scoreOf(result, name)])),
                }))}
              />
            )}
            <Rows
              label="Evidence"
              rows={results}
              empty={<Empty title="No memory was found">Try other words.</Empty>}
              columns={[
                { title: '#', isNumber: true, cell: (result) => results.indexOf(result) + 1 },
                {
                  title: 'Memory',
                  isWide: true,
                  cell: (result) => (
                    <>
                      <MemoryLink id={result.id} project={result.project}>
                        {result.summary}
                      </MemoryLink>
                      <Text size="xs" c="dimmed">
                        {notesOn(result)}
                      </Text>
                    </>
                  ),
                },
                scoreColumn('BM25', 'lexical'),
                scoreColumn('Cosine', 'semantic'),
                scoreColumn('Fused', 'fused'),
                scoreColumn('Context', 'context'),
                scoreColumn('Final', 'truth'),
              ]}
            />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
