import { Switch, Text, Textarea } from '@mantine/core';
import { useState } from 'react';
import type { Memory } from '#contracts';
import { sessionOf } from '#contracts/citation';
import { FormDialog } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { MemoryLink } from '../../kit/links.tsx';
import { Failure, Loaded, Notice } from '../../kit/states.tsx';
import { Facts, Tag, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';
import { Decisions, type Decision } from './decisions.tsx';

/** Shows one of the person's session notes. It is not refetched, since sharing or erasing it removes its id. */
export function NoteCard({ id }: { id: string }) {
  const { may } = useDashboard();
  const [dialog, setDialog] = useState<'edit' | 'erase'>();
  const close = (): void => setDialog(undefined);
  const [share, erase] = [useChange('shareNote', close), useChange('deleteNote', close)];
  const note = useCall('getMemory', { id }, { isManual: true });
  if (erase.isSuccess) return <Notice>The note has been erased.</Notice>;
  if (share.data)
    return (
      <Notice>
        The project now has it as <MemoryLink id={share.data.id} />.
      </Notice>
    );

  const shown = (memory: Memory) => {
    const { branch, edited = [] } = sessionOf(memory) ?? {};
    const which = { id, expectedVersion: memory.version };
    const sharing: Decision[] = [
      { label: 'Share', key: 'a', act: () => share.mutate(which) },
      { label: 'Edit and share', key: 'e', act: () => setDialog('edit') },
    ];
    return (
      <Panel title="Session note" about={<When at={memory.occurredAt} />} actions={<Tag>only yours</Tag>}>
        <Verbatim>{memory.text}</Verbatim>
        <Facts of={{ Branch: branch, Edited: edited.join(', ') }} />
        <Text size="sm" c="dimmed">
          Your own agents are told this already. Once you share it, it is a memory that everyone in the project can
          read.
        </Text>
        <Decisions
          offered={[...(may('writer') ? sharing : []), { label: 'Erase', key: 'x', act: () => setDialog('erase') }]}
          changes={dialog ? [] : [share]}
        />
        {dialog === 'edit' && (
          <FormDialog
            title="Edit and share"
            verb="Share it"
            change={share}
            close={close}
            submit={({ text }) => share.mutate({ ...which, text: text ?? '' })}
          >
            <Textarea
              name="text"
              label="Text"
              defaultValue={memory.text}
              required
              rows={14}
              resize="vertical"
              data-autofocus
            />
          </FormDialog>
        )}
        {dialog === 'erase' && (
          <FormDialog
            title="Erase the note"
            verb="Erase it"
            isDangerous
            change={erase}
            close={close}
            submit={() => erase.mutate({ id })}
          >
            <Text size="sm">This cannot be undone. The session's transcript stays.</Text>
          </FormDialog>
        )}
      </Panel>
    );
  };
  return <Loaded query={note}>{shown}</Loaded>;
}

export function AutomaticSharing() {
  const { data } = useCall('listNotes', { limit: 1 });
  const change = useChange('setNoteSharing');
  return (
    <>
      <Switch
        label="Share each new note of mine in this project"
        checked={!!data?.automatic}
        disabled={!data || change.isPending}
        onChange={({ target }) => change.mutate({ automatic: target.checked })}
      />
      <Failure error={change.error} />
    </>
  );
}
