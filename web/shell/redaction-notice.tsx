import { CloseButton, Group } from '@mantine/core';
import { useMutationState } from '@tanstack/react-query';
import { useState } from 'react';
import { Notice } from '../kit/states.tsx';
import { counted } from '../kit/text.tsx';

/** Says that the latest change held secrets. It is part of the frame, since a form closes once it has saved. */
export function RedactionNotice() {
  const latest = useMutationState({ filters: { status: 'success' } }).at(-1);
  const [dismissed, dismiss] = useState<number>();
  const redactions = (latest?.data as { redactions?: number } | undefined)?.redactions;
  if (!latest || !redactions || latest.submittedAt === dismissed) return null;
  return (
    <Notice tone="warn" mb="md">
      <Group justify="space-between" wrap="nowrap">
        Redacted {counted(redactions, 'secret')} from what you saved.
        <CloseButton size="sm" aria-label="Dismiss" onClick={() => dismiss(latest.submittedAt)} />
      </Group>
    </Notice>
  );
}
