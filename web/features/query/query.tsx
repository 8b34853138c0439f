'use client';
import { Checkbox, Group, NativeSelect, Stack, Text } from '@mantine/core';
import { withNumberedCitations } from '#contracts/citation';
import { SEARCH_MODES } from '#contracts/vocabulary';
import { SearchBox } from '../../kit/forms.tsx';
import { Choice, Page, Panel } from '../../kit/layout.tsx';
import { MemoryLink } from '../../kit/links.tsx';
import { Empty, Loaded, Notice } from '../../kit/states.tsx';
import { Cited, count, counted, Verbatim } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';
import type { Asked } from './asked.ts';
import { Evidence } from './evidence.tsx';

const BUDGETS = [400, 1200, 4000, 12_000];
const DEFAULT_BUDGET = 1200;

export function Query() {
  const { features, me } = useDashboard();
  const [{ q, mode, llm }, change] = useFilters();
  const asked = q && { query: q, mode: SEARCH_MODES.find((known) => known === mode), includeUserModel: me.userModel };
  return (
    <Page title="Query" about="Ask as an agent would, and see why each memory was found.">
      <Group gap="xs">
        <SearchBox label="Ask a question" />
        {features.semanticSearch.available && (
          <Choice name="mode" label="Mode" options={{ hybrid: 'Hybrid', lexical: 'Keywords', semantic: 'Meaning' }} />
        )}
        {features.languageModel.available && (
          <Checkbox
            size="xs"
            label="Let the model write it"
            checked={!!llm}
            onChange={({ target }) => change({ llm: target.checked ? 'yes' : null })}
          />
        )}
      </Group>
      {asked ? (
        <>
          <div className="halves">
            <Answer asked={asked} llm={!!llm} />
            <Pack asked={asked} />
          </div>
          <Evidence asked={asked} />
        </>
      ) : (
        <Empty title="Ask what the team knows">A question, keywords, an identifier or a path all work.</Empty>
      )}
    </Page>
  );
}

function Answer({ asked, llm }: { asked: Asked; llm: boolean }) {
  const answer = useCall('answerQuestion', { ...asked, llm }, { isManual: true });
  return (
    <Panel
      title={answer.data?.weakEvidence ? 'Nearest memories' : 'Answer'}
      about={answer.data?.method === 'llm' ? 'Written by the language model' : 'In the memories’ own words'}
    >
      <Loaded query={answer}>
        {({ answer, citations, warnings }) => (
          <>
            {warnings.map(({ code, message }) => (
              <Notice key={code} tone="warn">
                {message}
              </Notice>
            ))}
            <Verbatim>{withNumberedCitations(answer, citations)}</Verbatim>
            <Stack gap={2}>
              {citations.map(({ memoryId, project, sources: [source] }, index) => (
                <Text key={memoryId} size="sm" c="dimmed">
                  [{index + 1}] <MemoryLink id={memoryId} project={project} /> {source && <Cited source={source} />}
                </Text>
              ))}
            </Stack>
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Pack({ asked }: { asked: Asked }) {
  const [filters, change] = useFilters();
  const budget = Number(filters.budget) || DEFAULT_BUDGET;
  const pack = useCall('packContext', { ...asked, budget }, { isManual: true });
  const budgets = [...new Set([...BUDGETS, budget])].map((size) => ({
    value: String(size),
    label: `${count(size)} characters`,
  }));
  return (
    <Panel
      title="Context pack"
      about={
        pack.data &&
        `What an agent is given: ${counted(pack.data.memoryIds.length, 'memory', 'memories')} in ${count(pack.data.text.length)} characters`
      }
      actions={
        <NativeSelect
          size="xs"
          aria-label="Budget"
          value={budget}
          data={budgets}
          onChange={({ target }) => change({ budget: target.value })}
        />
      }
    >
      <Loaded query={pack}>
        {({ text, insufficientEvidence }) =>
          text ? (
            <Verbatim isCode>{text}</Verbatim>
          ) : (
            <Empty title="It is empty">
              {insufficientEvidence
                ? 'The evidence is too weak to tell an agent anything.'
                : 'Nothing fits this budget.'}
            </Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}
