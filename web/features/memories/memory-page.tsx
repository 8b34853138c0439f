import { Button, Group, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import type { Memory } from '#contracts';
import { describeActor } from '#contracts/citation';
import { useShortcuts } from '../../kit/keyboard.ts';
import { Page, Panel } from '../../kit/layout.tsx';
import { TagLink, TextLink } from '../../kit/links.tsx';
import { Failure, Loaded, Notice } from '../../kit/states.tsx';
import { Cited, Facts, Status, Tag, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';
import { NoteCard } from '../review/note.tsx';
import { UsagePanel } from '../usage/memory-usage.tsx';
import { EditMemory } from './editor.tsx';
import { Relations } from './relations.tsx';
import { SameSubject } from './same-subject.tsx';
import { Staleness } from './staleness.tsx';
import { Versions } from './versions.tsx';

export function MemoryPage({ id }: { id: string }) {
  const memory = useCall('getMemory', { id });
  // A note that has just been shared or erased is no longer found, and its card says what became of it.
  if (memory.data?.private)
    return (
      <Page title="Your session note" about={id} back={<TextLink query={{ id: null }}>Memories</TextLink>}>
        <NoteCard id={id} />
        {!memory.error && <UsagePanel id={id} />}
      </Page>
    );
  return <Loaded query={memory}>{(found) => <Shown memory={found} />}</Loaded>;
}

function Shown({ memory }: { memory: Memory }) {
  const { id, summary, text, status, staleReason, sources, relations } = memory;
  const mayWrite = useDashboard().may('writer');
  const [isEditing, setEditing] = useState(false);
  const [remove, restore] = [useChange('deleteMemory'), useChange('restoreMemory')];
  useShortcuts([['e', () => setEditing(mayWrite && status !== 'deleted')]]);
  const actions = mayWrite && (
    <>
      {status !== 'deleted' && (
        <Button variant="default" loading={remove.isPending} onClick={() => remove.mutate({ id })}>
          Delete
        </Button>
      )}
      {status !== 'active' && (
        <Button variant="default" loading={restore.isPending} onClick={() => restore.mutate({ id })}>
          Restore
        </Button>
      )}
      {status !== 'deleted' && (
        <Button onClick={() => setEditing(true)} aria-keyshortcuts="e" title="Press E">
          Edit
        </Button>
      )}
    </>
  );
  return (
    <Page title={summary} about={id} back={<TextLink query={{ id: null }}>Memories</TextLink>} actions={actions}>
      <Failure error={remove.error ?? restore.error} />
      {status !== 'active' && (
        <Notice tone="warn">This memory is {status}, so no search finds it. It can be restored.</Notice>
      )}
      {staleReason && <Staleness memory={memory} />}
      <div className="with-aside">
        <Stack>
          <Panel title="Text">
            <Verbatim>{text}</Verbatim>
          </Panel>
          <SameSubject memory={memory} />
          {relations.length > 0 && <Relations memory={memory} />}
          <Versions memory={memory} />
        </Stack>
        <Stack>
          <Panel title="Details">
            <Facts
              of={{
                Status: <Status value={status} />,
                Type: memory.type,
                Tags: memory.tags.length > 0 && (
                  <Group gap={4}>
                    {memory.tags.map((tag) => (
                      <TagLink key={tag} tag={tag} />
                    ))}
                  </Group>
                ),
                Importance: `${memory.importance} of 5`,
                Confidence: memory.confidence,
                Author: describeActor(memory.author),
                Speaker: memory.speaker,
                Thread: memory.thread,
                Occurred: <When at={memory.occurredAt} />,
                Log: (
                  <TextLink page="/activity/" query={{ memory: id }}>
                    Its activity
                  </TextLink>
                ),
              }}
            />
          </Panel>
          <UsagePanel id={id} isDeleted={status === 'deleted'} />
          <Panel title="Code anchors and sources">
            {sources.map((source, index) => (
              <div key={index}>
                <Verbatim>
                  <Cited source={source} /> {source.fingerprint && <Tag tone="accent">anchored</Tag>}
                </Verbatim>
                {source.path && (
                  <Text size="xs" c="dimmed">
                    {[source.repository, source.commit?.slice(0, 8)].filter(Boolean).join(' at ')}
                  </Text>
                )}
              </div>
            ))}
            {sources.length === 0 && (
              <Text size="sm" c="dimmed">
                None. A memory that an agent or the command line ties to some lines goes stale when they change.
              </Text>
            )}
          </Panel>
        </Stack>
      </div>
      {isEditing && <EditMemory memory={memory} close={() => setEditing(false)} />}
    </Page>
  );
}
