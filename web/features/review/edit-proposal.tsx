import { Text } from '@mantine/core';
import { useState } from 'react';
import type { Proposal } from '#contracts';
import { proposedText, reworded } from '#contracts/reword';
import { FormDialog, ReplaceTheirs, TextBesideTheirs } from '../../kit/forms.tsx';
import { Loaded } from '../../kit/states.tsx';
import { useCall, useChange } from '../../server/calls.ts';

interface Props {
  proposal: Proposal;
  project?: string;
  saved: (version: number) => void;
  close: () => void;
}

export function EditProposal({ proposal, project, saved, close }: Props) {
  // This keeps the proposal as it was when the form opened, while the card behind goes on updating.
  const [opened] = useState(proposal);
  const { id, action, version } = proposal;
  const edit = useChange('editProposal', (edited) => {
    saved(edited.version);
    close();
  });
  const proposed = proposedText(opened.action);
  const targetId = action.type === 'update' ? action.memoryId : action.type === 'merge' ? action.keepId : '';
  const target = useCall('getMemory', { id: targetId, project }, { enabled: !proposed });
  const isOvertaken = version !== opened.version && !edit.isPending && !edit.isSuccess;
  const field = (text: string) => (
    <TextBesideTheirs defaultValue={text} theirs={isOvertaken ? proposedText(action) : undefined} />
  );
  return (
    <FormDialog
      title="Edit the proposal"
      verb="Save"
      change={edit}
      close={close}
      submit={({ text = '', over }) =>
        edit.mutate({ id, project, expectedVersion: Number(over ?? opened.version), action: reworded(action, text) })
      }
    >
      {proposed ? field(proposed) : <Loaded query={target}>{({ text }) => field(text)}</Loaded>}
      {isOvertaken && <ReplaceTheirs version={version} />}
      <Text size="sm" c="dimmed">
        It still waits for approval afterwards.
      </Text>
    </FormDialog>
  );
}
