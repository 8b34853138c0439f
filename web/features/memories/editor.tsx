import { Button, Checkbox, Group, NativeSelect, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Memory, MemoryChanges } from '#contracts';
import { FormDialog, listOf, ReplaceTheirs, TextBesideTheirs, type FormValues } from '../../kit/forms.tsx';
import { MemoryLink } from '../../kit/links.tsx';
import { Failure, Notice } from '../../kit/states.tsx';
import { useChange } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';
import { Differences } from './versions.tsx';

const FIELDS = ['text', 'type', 'tags', 'importance'] as const;
type Content = Pick<MemoryChanges, (typeof FIELDS)[number]>;

/** An existing tag that holds a comma is not split, as long as the user has left it unchanged. */
function contentOf({ text = '', type, tags = '', importance }: FormValues, earlier: string[] = []) {
  const whole = earlier.filter((tag) => tag.includes(',') && tags.includes(tag));
  const others = listOf(whole.reduce((rest, tag) => rest.replace(tag, ''), tags));
  return { text, type: type ?? null, tags: [...whole, ...others], importance: Number(importance) };
}

/** A browser rewrites line ends, and tags have no order, so neither is an edit. */
const comparable = (value: unknown): string =>
  Array.isArray(value) ? JSON.stringify(value.toSorted()) : String(value).replace(/\r\n?/g, '\n');
const differing = (a: Content, b: Content) => FIELDS.filter((field) => comparable(a[field]) !== comparable(b[field]));

const MemoryFields = ({ text, type, tags, importance, theirs }: Content & { theirs?: string }) => (
  <>
    <TextBesideTheirs
      description="One fact, decision or lesson that stands by itself"
      defaultValue={text}
      theirs={theirs}
    />
    <Group grow align="flex-start">
      <TextInput name="type" label="Type" defaultValue={type ?? ''} placeholder="note" />
      <TextInput name="tags" label="Tags" defaultValue={tags?.join(', ')} placeholder="with commas between" />
      <NativeSelect
        name="importance"
        label="Importance"
        defaultValue={importance ?? 3}
        data={['1', '2', '3', '4', '5']}
      />
    </Group>
  </>
);

export function AddMemory({ close }: { close: () => void }) {
  const [, change] = useFilters();
  const add = useChange('addMemory', (added) =>
    'id' in added ? added.duplicate || change({ id: added.id }) : close(),
  );
  return (
    <FormDialog
      title="Add a memory"
      verb="Add"
      change={add}
      close={close}
      submit={(values) => add.mutate(contentOf(values))}
    >
      <MemoryFields />
      {add.data && 'id' in add.data && add.data.duplicate && (
        <AlreadyRemembered memory={add.data} tags={add.variables?.tags ?? []} />
      )}
    </FormDialog>
  );
}

function AlreadyRemembered({ memory: { id, version, tags: held }, tags }: { memory: Memory; tags: string[] }) {
  const [, change] = useFilters();
  const update = useChange('updateMemory', () => change({ id }));
  const missing = tags.filter((tag) => !held.includes(tag.toLowerCase()));
  return (
    <Notice tone="warn">
      This is already remembered, as <MemoryLink id={id} />, so nothing was added.{' '}
      {missing.length > 0 && (
        <Button
          variant="default"
          onClick={() => update.mutate({ id, expectedVersion: version, tags: [...held, ...missing] })}
        >
          Add the new tags to it
        </Button>
      )}
      <Failure error={update.error} />
    </Notice>
  );
}

/** Only the changed fields are sent, so that somebody else's change to another field is kept. */
export function EditMemory({ memory, close }: { memory: Memory; close: () => void }) {
  // This keeps the memory as it was when the form opened, while the page behind goes on updating.
  const [opened] = useState(memory);
  const update = useChange('updateMemory', close);
  const theirs = differing(opened, memory);
  const submit = (values: FormValues): void => {
    const content = contentOf(values, opened.tags);
    const mine = differing(opened, content);
    const isContested = mine.some((field) => theirs.includes(field));
    update.mutate({
      id: opened.id,
      expectedVersion: isContested ? Number(values.over ?? opened.version) : memory.version,
      ...Object.fromEntries(mine.map((field) => [field, content[field]])),
      // The stale mark is sent along, since a new text would otherwise clear it.
      staleReason: values.holds ? null : memory.staleReason,
    });
  };
  return (
    <FormDialog title="Edit the memory" verb="Save" change={update} close={close} submit={submit}>
      <MemoryFields {...opened} theirs={theirs.includes('text') ? memory.text : undefined} />
      {theirs.some((field) => field !== 'text') && (
        <Notice tone="warn">
          Changed by somebody else meanwhile:
          <Differences
            before={opened}
            after={{ type: memory.type, tags: memory.tags, importance: memory.importance }}
          />
        </Notice>
      )}
      {theirs.length > 0 && <ReplaceTheirs version={memory.version} />}
      {memory.staleReason && <Checkbox name="holds" label="It holds as it is now: remove the stale mark" />}
    </FormDialog>
  );
}
