'use client';
import { Button, Group, NativeSelect, Text } from '@mantine/core';
import { useState } from 'react';
import type { Memory } from '#contracts';
import { describeActor } from '#contracts/citation';
import { negativeMarkOf } from '#contracts/marks';
import { MEMORY_STATUSES } from '#contracts/vocabulary';
import { useShortcuts } from '../../kit/keyboard.ts';
import { SearchBox, TypedFilter } from '../../kit/forms.tsx';
import { Page } from '../../kit/layout.tsx';
import { TagLink, TextLink, ProjectLink } from '../../kit/links.tsx';
import { Pager, Rows } from '../../kit/rows.tsx';
import { Empty, Loaded, Notice } from '../../kit/states.tsx';
import { counted, Status, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';
import { AddMemory } from './editor.tsx';
import { MemoryPage } from './memory-page.tsx';

const PAGE = 50;
const MAX_FOUND = 200;
const TAGS_SHOWN = 3;
const STATUSES = [...MEMORY_STATUSES, 'all'] as const;

export function Memories() {
  const [{ id }] = useFilters();
  return id ? <MemoryPage key={id} id={id} /> : <MemoryList />;
}

function MemoryList() {
  const { may } = useDashboard();
  const [{ q = '', status = 'active', tag, type, cursor, shown }, change] = useFilters();
  const [isAdding, setAdding] = useState(false);
  useShortcuts([['n', () => setAdding(may('writer'))]]);
  const filter = { tags: tag ? [tag] : undefined, type, limit: PAGE };
  const listing = {
    ...filter,
    cursor,
    status: STATUSES.find((known) => known === status),
    stale: status === 'stale' || undefined,
    contains: q || undefined,
  };
  // Search ranks only active memories, so the others are filtered by their words.
  const isRanked = !!q && status === 'active';
  const most = Math.min(Number(shown) || PAGE, MAX_FOUND);
  const listed = useCall('listMemories', listing, { enabled: !isRanked, keepsPreviousData: true });
  const found = useCall('search', { ...filter, limit: most, query: q }, { enabled: isRanked, isManual: true });
  const stats = useCall('projectStats', {}).data;
  const nothing =
    tag || type || q || status !== 'active' ? (
      <Empty title="No memory matches">Try fewer filters, or other words.</Empty>
    ) : (
      <Empty title="Nothing is remembered yet">Add a memory here, or run “memory ingest” in a checkout.</Empty>
    );

  return (
    <Page
      title="Memories"
      about={stats && `${counted(stats.active, 'active memory', 'active memories')}`}
      actions={
        may('writer') && (
          <Button onClick={() => setAdding(true)} aria-keyshortcuts="n" title="Press N">
            Add memory
          </Button>
        )
      }
    >
      <Group gap="xs">
        <SearchBox label="Search memories" />
        <NativeSelect
          size="xs"
          w={120}
          aria-label="status"
          value={status}
          onChange={({ target }) => change({ status: target.value })}
          data={['active', 'stale', ...STATUSES.slice(1)]}
        />
        <TypedFilter name="type" suggestions={stats?.types.map(({ type }) => type)} />
        <TypedFilter name="tag" suggestions={stats?.topTags.map(({ tag }) => tag)} />
      </Group>
      {isRanked ? (
        <Loaded query={found}>
          {({ results, insufficientEvidence, warnings }) => (
            <>
              {warnings.map(({ code, message }) => (
                <Notice key={code} tone="warn">
                  {message}
                </Notice>
              ))}
              {insufficientEvidence && results.length > 0 && (
                <Notice>Nothing answers this well. These are the nearest.</Notice>
              )}
              <MemoryRows memories={results} empty={nothing} />
              {results.length >= most && (
                <Notice>
                  These are the best {most}.{' '}
                  {most < MAX_FOUND ? (
                    <TextLink query={{ shown: String(most + PAGE) }} scroll={false}>
                      Show more
                    </TextLink>
                  ) : (
                    'Narrow the search to see others.'
                  )}
                </Notice>
              )}
            </>
          )}
        </Loaded>
      ) : (
        <Loaded query={listed}>
          {({ memories, nextCursor }) => (
            <>
              <MemoryRows memories={memories} empty={nothing} />
              <Pager next={nextCursor} />
            </>
          )}
        </Loaded>
      )}
      {isAdding && <AddMemory close={() => setAdding(false)} />}
    </Page>
  );
}

const MemoryRows = ({ memories, empty }: { memories: Memory[]; empty: React.ReactNode }) => (
  <Rows
    label="Memories"
    rows={memories}
    empty={empty}
    columns={[
      {
        title: 'Memory',
        isWide: true,
        cell: ({ id, summary, status, staleReason }) => (
          <>
            <ProjectLink query={{ id }}>{summary}</ProjectLink>{' '}
            {status !== 'active' ? (
              <Status value={status} />
            ) : (
              staleReason && <Status value={negativeMarkOf({ staleReason }) ?? 'stale'} />
            )}
            <Text size="xs" c="dimmed">
              {staleReason}
            </Text>
          </>
        ),
      },
      { title: 'Type', cell: ({ type }) => type },
      {
        title: 'Tags',
        cell: ({ tags }) => (
          <Group gap={4} w="max-content" maw={220}>
            {tags.slice(0, TAGS_SHOWN).map((tag) => (
              <TagLink key={tag} tag={tag} />
            ))}
            {tags.length > TAGS_SHOWN && `+${tags.length - TAGS_SHOWN}`}
          </Group>
        ),
      },
      {
        title: 'Author',
        cell: ({ author }) => (
          <Text inherit c="dimmed" maw={160} truncate>
            {describeActor(author)}
          </Text>
        ),
      },
      { title: 'Changed', cell: ({ updatedAt }) => <When at={updatedAt} /> },
    ]}
  />
);
