import { Button, Checkbox, Group, Modal, Stack, Text, Textarea, TextInput, type TextareaProps } from '@mantine/core';
import { MagnifyingGlassIcon } from '@radix-ui/react-icons';
import { useQueryClient } from '@tanstack/react-query';
import { useState, type ReactNode, type SubmitEvent } from 'react';
import { askAgain } from '../server/calls.ts';
import { useFilters } from '../shell/dashboard.ts';
import { useReturningFocus } from './keyboard.ts';
import { Failure, Notice } from './states.tsx';
import { Verbatim } from './text.tsx';

export type FormValues = Record<string, string | undefined>;

/** Empty fields are left out of the values. */
export const onSubmit = (handle: (values: FormValues) => void) => (event: SubmitEvent<HTMLFormElement>) => {
  event.preventDefault();
  const filled = [...new FormData(event.currentTarget)].filter(
    (entry): entry is [string, string] => typeof entry[1] === 'string' && entry[1].trim() !== '',
  );
  handle(Object.fromEntries(filled));
};

export const listOf = (text = ''): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

interface DialogProps {
  title: string;
  verb: string;
  isDangerous?: boolean;
  change: { isPending: boolean; error: Error | null };
  submit: (values: FormValues) => void;
  close: () => void;
  children: ReactNode;
}

/** The dialog stays open after a failure, and neither a stray click nor Escape discards what was typed. */
export function FormDialog({ title, verb, isDangerous, change, submit, close, children }: DialogProps) {
  const [typed, setTyped] = useState<'nothing' | 'something' | 'kept'>('nothing');
  useReturningFocus();
  return (
    <Modal
      opened
      title={title}
      onClose={typed === 'nothing' ? close : () => setTyped('kept')}
      closeOnClickOutside={false}
    >
      <form onSubmit={onSubmit(submit)} onInput={() => setTyped('something')}>
        <Stack gap="sm">
          {children}
          <Failure error={change.error} />
          {typed === 'kept' && <Notice tone="warn">What you typed has not been saved. Cancel throws it away.</Notice>}
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={close}>
              Cancel
            </Button>
            <Button type="submit" color={isDangerous ? 'red' : undefined} loading={change.isPending}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

/** Shows a text field and, if somebody else has saved another text meanwhile, that text beside it. */
export const TextBesideTheirs = ({ theirs, ...field }: TextareaProps & { theirs?: string }) => (
  <div className={theirs === undefined ? undefined : 'halves'}>
    <Textarea name="text" label="Text" required rows={8} resize="vertical" data-autofocus {...field} />
    {theirs !== undefined && (
      <Notice tone="warn">
        <Text fw={600} size="sm">
          Saved by somebody else meanwhile
        </Text>
        <Verbatim>{theirs}</Verbatim>
      </Notice>
    )}
  </div>
);

/** The field `over` holds the version that was shown. A later version unticks the box. */
export const ReplaceTheirs = ({ version }: { version: number }) => (
  <Checkbox
    key={version}
    name="over"
    value={version}
    label="Where we both changed it, replace their change with mine"
  />
);

export function SearchBox({ label }: { label: string }) {
  const [{ q }, change] = useFilters();
  const queries = useQueryClient();
  const ask = ({ q: asked }: FormValues): void => (asked === q ? void askAgain(queries) : change({ q: asked }));
  return (
    <form role="search" style={{ flex: '1 1 260px' }} onSubmit={onSubmit(ask)}>
      <TextInput
        key={q}
        name="q"
        type="search"
        size="xs"
        defaultValue={q}
        aria-label={label}
        placeholder={`${label} (press /)`}
        leftSection={<MagnifyingGlassIcon />}
      />
    </form>
  );
}

/** This filter takes any value, and applies it on Enter or when a suggestion is picked. */
export function TypedFilter({ name, suggestions = [] }: { name: string; suggestions?: string[] }) {
  const [filters, change] = useFilters();
  return (
    <form onSubmit={onSubmit((values) => change({ [name]: values[name]?.trim() }))}>
      <TextInput
        key={filters[name]}
        size="xs"
        w={140}
        name={name}
        aria-label={name}
        placeholder={`Any ${name}`}
        list={`${name}-suggestions`}
        defaultValue={filters[name]}
        onChange={({ target: { value }, nativeEvent }) => {
          const isTyped = /^(?:insertText|delete)/.test((nativeEvent as InputEvent).inputType ?? '');
          if (!value || (!isTyped && suggestions.includes(value))) change({ [name]: value });
        }}
      />
      <datalist id={`${name}-suggestions`}>
        {suggestions.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </form>
  );
}
