'use client';
import { Button, Stack, Text } from '@mantine/core';
import type { ProjectUsage, SessionCharacters, UsedMemory } from '#contracts';
import { negativeMarkOf } from '#contracts/marks';
import { truncate } from '#contracts/text';
import { Choice, Figure, Page, Panel } from '../../kit/layout.tsx';
import { ProjectLink } from '../../kit/links.tsx';
import { Rows, type Column } from '../../kit/rows.tsx';
import { Empty, Failure, Loaded } from '../../kit/states.tsx';
import { count, Status, Tag, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';
import { Tellings } from './tellings.tsx';

const PROMPT_LENGTH = 300;
const LONG_LISTS = 100;

export function Usage() {
  const [{ view }] = useFilters();
  const views = { summary: 'Summary', lists: 'Longer lists', told: 'Your sessions' };
  return (
    <Page
      title="Usage"
      about="What agents are told, what it costs, and whether it helps."
      actions={<Choice name="view" label="View" options={views} />}
    >
      {view === 'told' ? <Tellings /> : <Summary limit={view === 'lists' ? LONG_LISTS : undefined} />}
    </Page>
  );
}

function Summary({ limit }: { limit?: number }) {
  return (
    <Loaded query={useCall('projectUsage', { limit }, { keepsPreviousData: true })}>
      {({ mostTold, neverTold, markedWrong, characters, unansweredPrompts }) => (
        <>
          <div className="figures">
            <Figure label="Told to agents" value={count(mostTold.total)} note="memories, at least once" />
            <Figure label="Never told" value={count(neverTold.total)} note="active memories" />
            <Figure label="Marked wrong" value={count(markedWrong.total)} note="labelled and sunk" />
            <CharactersFigure label="Characters a session" of={characters.yours} />
            <CharactersFigure label="The team’s, shared only" of={characters.team} />
          </div>
          <div className="halves">
            <Stack>
              <Panel title="Most told">
                <Rows
                  label="Most told"
                  rows={mostTold.memories}
                  empty={<Empty title="No agent has been told anything">Connect one with “memory setup”.</Empty>}
                  columns={[
                    MEMORY,
                    TOLD,
                    { title: 'Helpful', isNumber: true, cell: ({ helpful }) => count(helpful) },
                    { title: 'Last', cell: ({ lastToldAt }) => <When at={lastToldAt} /> },
                  ]}
                />
              </Panel>
              <Panel title="Never told" about="Oldest first, and commits and documents last">
                <Rows
                  label="Never told"
                  rows={neverTold.memories}
                  empty={<Empty title="None" />}
                  columns={[MEMORY, { title: 'Written', cell: ({ createdAt }) => <When at={createdAt} /> }]}
                />
              </Panel>
            </Stack>
            <Stack>
              <Panel title="Marked wrong" about="Correct or delete these">
                <Rows
                  label="Marked wrong"
                  rows={markedWrong.memories}
                  empty={<Empty title="None" />}
                  columns={[WRONG, TOLD]}
                />
              </Panel>
              <Prompts prompts={unansweredPrompts} />
              <Panel title="Characters added to your sessions" about={`In the last ${characters.days} days`}>
                <Rows
                  label="Characters by hook and tool"
                  rows={characters.yours.byVia}
                  empty={<Empty title="None" />}
                  columns={[
                    { title: 'Hook or tool', isWide: true, cell: ({ via }) => via },
                    { title: 'Times', isNumber: true, cell: ({ times }) => count(times) },
                    { title: 'Characters', isNumber: true, cell: ({ characters }) => count(characters) },
                  ]}
                />
              </Panel>
            </Stack>
          </div>
        </>
      )}
    </Loaded>
  );
}

const Title = ({ id, summary }: UsedMemory) => (
  <ProjectLink page="/memories/" query={{ id }}>
    {summary}
  </ProjectLink>
);

const MEMORY: Column<UsedMemory> = {
  title: 'Memory',
  isWide: true,
  cell: (memory) => (
    <>
      <Title {...memory} /> {memory.private && <Tag>private</Tag>}{' '}
      {memory.staleReason && <Status value={negativeMarkOf(memory) ?? 'stale'} />}
    </>
  ),
};

const WRONG: Column<UsedMemory> = {
  ...MEMORY,
  cell: (memory) => (
    <>
      <Title {...memory} /> {memory.private && <Tag>private</Tag>}
      <Text size="xs" c="dimmed">
        {memory.staleReason}
      </Text>
    </>
  ),
};

const TOLD: Column<UsedMemory> = { title: 'Told', isNumber: true, cell: ({ timesTold }) => count(timesTold) };

const CharactersFigure = ({ label, of: { median, most, sessions } }: { label: string; of: SessionCharacters }) => (
  <Figure
    label={label}
    value={median === null ? '–' : count(median)}
    note={most !== null && `median of ${count(sessions)}; most ${count(most)}`}
  />
);

function Prompts({ prompts }: { prompts: ProjectUsage['unansweredPrompts'] }) {
  const forget = useChange('forgetPrompts');
  const erase = prompts.length > 0 && (
    <Button variant="default" loading={forget.isPending} onClick={() => forget.mutate({})}>
      Erase them
    </Button>
  );
  return (
    <Panel title="Your prompts that found nothing" about="Only you see these" actions={erase}>
      <Failure error={forget.error} />
      <Rows
        label="Your prompts that found nothing"
        rows={prompts}
        empty={<Empty title="None" />}
        columns={[
          { title: 'Prompt', isWide: true, cell: ({ text }) => truncate(text, PROMPT_LENGTH) },
          { title: 'Times', isNumber: true, cell: ({ times }) => count(times) },
          { title: 'Last', cell: ({ lastAt }) => <When at={lastAt} /> },
        ]}
      />
    </Panel>
  );
}
