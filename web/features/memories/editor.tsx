import { Group, NativeSelect, Textarea, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Memory, MemoryChanges } from '#contracts';
import { FormDialog, listOf, type FormValues } from '../../kit/forms.tsx';
import { useChange } from '../../server/calls.ts';
import { useFilters } from '../../shell/place.ts';

export const contentOf = ({ text = '', type, tags, importance }: FormValues) => ({
  text,
  type,
  tags: listOf(tags),
  importance: Number(importance),
});

const MemoryFields = ({ text, type, tags, importance }: MemoryChanges) => (
  <>
    <Textarea
      name="text"
      label="Text"
      description="One fact, decision or lesson that stands by itself"
      defaultValue={text}
      required
      rows={8}
      resize="vertical"
      data-autofocus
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
  const add = useChange('addMemory', (added) => ('id' in added ? change({ id: added.id }) : close()));
  return (
    <FormDialog
      title="Add a memory"
      verb="Add"
      change={add}
      close={close}
      submit={(values) => add.mutate(contentOf(values))}
    >
      <MemoryFields />
    </FormDialog>
  );
}

export function EditMemory({ memory, close }: { memory: Memory; close: () => void }) {
  // As it was when the form opened: the page behind goes on updating.
  const [opened] = useState(memory);
  const update = useChange('updateMemory', close);
  const submit = (values: FormValues): void => {
    const { text, ...rest } = contentOf(values);
    // A browser rewrites line ends, which is no edit.
    const isReworded = text !== opened.text.replace(/\r\n?/g, '\n');
    // After being told of a lost race, saving again is a decision to write over it.
    const expectedVersion = update.isError ? memory.version : opened.version;
    update.mutate({ id: opened.id, expectedVersion, ...rest, ...(isReworded && { text }) });
  };
  return (
    <FormDialog
      title="Edit the memory"
      verb={update.isError && memory.version !== opened.version ? 'Save over the newer version' : 'Save'}
      change={update}
      close={close}
      submit={submit}
    >
      <MemoryFields {...{ text: opened.text, type: opened.type, tags: opened.tags, importance: opened.importance }} />
    </FormDialog>
  );
}
