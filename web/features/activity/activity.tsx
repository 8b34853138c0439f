'use client';
import { Group, Text } from '@mantine/core';
import type { Activity as Entry } from '#contracts';
import { truncate } from '#contracts/text';
import { TypedFilter } from '../../kit/forms.tsx';
import { Choice, Page } from '../../kit/layout.tsx';
import { MemoryLink, TextLink } from '../../kit/links.tsx';
import { Pager, Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { Tag, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';

const IDS_SHOWN = 3;
const KINDS = [
  'memory',
  'memory.created',
  'memory.updated',
  'memory.deleted',
  'proposal',
  'dream',
  'search',
  'context',
  'suggest',
];

export function Activity() {
  const [{ level, kind, person, memory, cursor }] = useFilters();
  const onlyErrors = level === 'error';
  const log = useCall(
    'listActivity',
    { cursor, kind, person, memoryId: memory, level: onlyErrors ? 'error' : undefined },
    { keepsPreviousData: true },
  );
  return (
    <Page
      title="Activity"
      about="Changes, searches and errors, newest first."
      actions={<Choice name="level" label="Level" options={{ all: 'Everything', error: 'Errors' }} />}
    >
      <Group gap="xs">
        <TypedFilter name="kind" suggestions={KINDS} />
        <TypedFilter name="person" />
        <TypedFilter name="memory" />
      </Group>
      <Loaded query={log}>
        {({ activity, summaries, nextCursor }) => (
          <>
            <Rows
              label="Activity"
              rows={activity}
              empty={
                <Empty
                  title={
                    (kind ?? person ?? memory)
                      ? 'Nothing matches'
                      : onlyErrors
                        ? 'No errors'
                        : 'Nothing has happened yet'
                  }
                />
              }
              columns={[
                { title: 'When', cell: ({ at }) => <When at={at} /> },
                {
                  title: 'What',
                  cell: ({ kind, level }) => <Tag tone={level === 'error' ? 'bad' : undefined}>{kind}</Tag>,
                },
                {
                  title: 'Who',
                  cell: ({ actor }) => (
                    <Text inherit maw={180} truncate title={actor}>
                      {actor}
                    </Text>
                  ),
                },
                { title: 'Details', isWide: true, cell: (entry) => <Details {...entry} summaries={summaries} /> },
              ]}
            />
            <Pager next={nextCursor} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

const Details = ({ kind, query, message, memoryIds, summaries }: Entry & { summaries: Record<string, string> }) => (
  <Group gap="0 10px">
    {query && <span>“{query}”</span>}
    {message &&
      (kind.startsWith('proposal.') ? (
        <TextLink page="/review/" query={{ item: message, status: 'all' }}>
          The proposal
        </TextLink>
      ) : (
        <span>{message}</span>
      ))}
    {memoryIds.slice(0, IDS_SHOWN).map((id) => (
      <MemoryLink key={id} id={id}>
        {truncate(summaries[id] ?? id, 70)}
      </MemoryLink>
    ))}
    {memoryIds.length > IDS_SHOWN && (
      <Text inherit c="dimmed">
        and {memoryIds.length - IDS_SHOWN} more
      </Text>
    )}
  </Group>
);
