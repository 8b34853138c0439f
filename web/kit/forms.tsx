import { Button, Group, Modal, Stack, TextInput } from '@mantine/core';
import { MagnifyingGlassIcon } from '@radix-ui/react-icons';
import type { ReactNode, SubmitEvent } from 'react';
import { useFilters } from '../shell/place.ts';
import { Failure } from './states.tsx';

export type FormValues = Record<string, string | undefined>;

/** A field that is left empty is absent. */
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

/** It stays open after a failure, and a stray click does not close it, so nothing that was typed is lost. */
export const FormDialog = ({ title, verb, isDangerous, change, submit, close, children }: DialogProps) => (
  <Modal opened title={title} onClose={close} closeOnClickOutside={false}>
    <form onSubmit={onSubmit(submit)}>
      <Stack gap="sm">
        {children}
        <Failure error={change.error} />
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

export function SearchBox({ label }: { label: string }) {
  const [{ q }, change] = useFilters();
  return (
    <form role="search" style={{ flex: '1 1 260px' }} onSubmit={onSubmit(({ q }) => change({ q }))}>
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
