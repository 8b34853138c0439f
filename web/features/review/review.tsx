'use client';
import { Button, Group, Kbd, NativeSelect, Stack, Text } from '@mantine/core';
import { useEffect, useState } from 'react';
import { LIMITS } from '#contracts/limits';
import { useShortcuts } from '../../kit/keyboard.ts';
import { Choice, Page } from '../../kit/layout.tsx';
import { TextLink, ProjectLink } from '../../kit/links.tsx';
import { Empty, Failure } from '../../kit/states.tsx';
import { counted, Status, Tag, When } from '../../kit/text.tsx';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';
import { ApprovalCard } from './approval.tsx';
import { DreamCard, PlanDream } from './dream.tsx';
import { KINDS, PAGE, useInbox, type Item } from './inbox.ts';
import { AutomaticSharing, NoteCard } from './note.tsx';
import { ProposalCard } from './proposal.tsx';
import { useQueues } from './waiting.ts';

export function Review() {
  const { may, features } = useDashboard();
  const [{ item: id, from, kind = 'all', status }, change] = useFilters();
  const hasNotes = useQueues().personal;
  const [limit, setLimit] = useState(PAGE);
  const [isDreaming, setDreaming] = useState(false);
  const { items: all, isLoading, error, hasMore } = useInbox(status === 'all' ? 'all' : 'pending', limit);
  const items = all.filter((item) => kind === 'all' || item.kind === kind);
  const index = items.findIndex((item) => item.id === id);
  // A decided item leaves the list and stays open, so that it can be undone. Its place is kept for the next step.
  const [place, setPlace] = useState(0);
  if (index >= 0 && index !== place) setPlace(index);
  const open = (item: Item | undefined): void => item && change({ item: item.id, from: item.from });
  const next = items[index >= 0 ? index + 1 : Math.min(place, items.length - 1)];
  useShortcuts([
    ['j', () => open(next)],
    ['k', () => open(items[place - 1])],
  ]);
  useEffect(
    () => void document.querySelector('.items [aria-current]')?.scrollIntoView({ block: 'nearest' }),
    [id, isLoading],
  );

  return (
    <Page
      title="Review"
      about={
        <span className="off-phone">
          <Kbd size="xs">J</Kbd> <Kbd size="xs">K</Kbd> move, <Kbd size="xs">A</Kbd> approves, <Kbd size="xs">X</Kbd>{' '}
          rejects, <Kbd size="xs">E</Kbd> edits, <Kbd size="xs">U</Kbd> undoes
        </span>
      }
      actions={
        <>
          <NativeSelect
            size="xs"
            aria-label="Kind"
            value={kind}
            data={Object.entries(KINDS).map(([value, label]) => ({ value, label }))}
            onChange={({ target }) => change({ kind: target.value, item: null })}
          />
          <Choice name="status" label="Status" options={{ pending: 'Waiting', all: 'All' }} />
          {features.dreams.available && may('writer') && (
            <Button variant="default" onClick={() => setDreaming(true)}>
              Dream
            </Button>
          )}
        </>
      }
    >
      <Failure error={error} />
      {kind === 'note' && hasNotes && may('writer') && <AutomaticSharing />}
      <div className="inbox" data-open={id}>
        <Stack gap="xs">
          <ul className="items" aria-label="Inbox" aria-busy={isLoading}>
            {items.map((item) => (
              <li key={item.id}>
                <ProjectLink
                  query={{ item: item.id, from: item.from }}
                  scroll={false}
                  aria-current={item.id === id || undefined}
                >
                  <Group gap={6} mb={4}>
                    <Tag tone={item.kind === 'approval' ? 'warn' : 'accent'}>{item.label}</Tag>
                    {(item.from ?? item.kind === 'note') && <Tag>only yours</Tag>}
                    {item.status !== 'pending' && <Status value={item.status} />}
                  </Group>
                  <Text size="sm" lineClamp={2}>
                    {item.title}
                  </Text>
                  {item.concerns?.map((summary, index) => (
                    <Text key={index} size="xs" truncate>
                      “{summary}”
                    </Text>
                  ))}
                  <Text size="xs" c="dimmed" truncate>
                    {item.by} · <When at={item.at} />
                  </Text>
                </ProjectLink>
              </li>
            ))}
            {items.length === 0 && !isLoading && (
              <li>
                {error ? (
                  <Empty title="The inbox could not be read">Something may be waiting.</Empty>
                ) : all.length > 0 ? (
                  <Empty title="Nothing of this kind">
                    <TextLink query={{ kind: null }}>{counted(all.length, 'other item')}</TextLink> in the inbox.
                  </Empty>
                ) : (
                  <Empty title="Nothing waits">
                    Loops, reflections and dreams put their proposals here, and your sessions their notes.
                  </Empty>
                )}
              </li>
            )}
          </ul>
          {hasMore && limit < LIMITS.page && (
            <Button variant="default" onClick={() => setLimit(limit + PAGE)}>
              Show older
            </Button>
          )}
        </Stack>
        <Stack gap="xs" key={id}>
          {id && (
            <Group justify="space-between" fz="sm">
              <span>
                <span className="on-phone">
                  <TextLink query={{ item: null }}>Back to the inbox</TextLink>
                </span>
              </span>
              {next && <TextLink query={{ item: next.id, from: next.from }}>Next</TextLink>}
            </Group>
          )}
          {!id ? (
            items.length > 0 && <Empty title="Choose something to review">Or press J for the first.</Empty>
          ) : id.startsWith('a_') ? (
            <ApprovalCard id={id} />
          ) : /^[mn]_/.test(id) || items[index]?.kind === 'note' ? (
            <NoteCard id={id} />
          ) : id.startsWith('p_') ? (
            <ProposalCard id={id} project={from} />
          ) : (
            <DreamCard id={id} />
          )}
        </Stack>
      </div>
      {isDreaming && <PlanDream close={() => setDreaming(false)} />}
    </Page>
  );
}
