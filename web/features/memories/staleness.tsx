import { Button, Group, Stack } from '@mantine/core';
import type { Memory } from '#contracts';
import { negativeMarkOf } from '#contracts/marks';
import { TextLink } from '../../kit/links.tsx';
import { Failure, Notice } from '../../kit/states.tsx';
import { Patch } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

/** Shows why a memory is stale, what changed in its code, and the ways to settle it. */
export function Staleness({ memory }: { memory: Memory }) {
  const { id, version, staleReason } = memory;
  const proposals = useCall('listProposals', { status: 'pending', memoryId: id }).data?.proposals ?? [];
  const proposal = proposals.find(({ finding }) => !finding);
  const update = useChange('updateMemory');
  const mayWrite = useDashboard().may('writer');
  return (
    <Notice tone="warn">
      <Stack gap="xs">
        <span>
          {negativeMarkOf(memory) ? 'This memory was' : 'Stale:'} {staleReason}
        </span>
        {proposal?.evidence.map(({ diff }, index) => diff && <Patch key={index} diff={diff} />)}
        <Group gap="xs">
          {mayWrite && !negativeMarkOf(memory) && (
            <Button
              variant="default"
              loading={update.isPending}
              onClick={() => update.mutate({ id, expectedVersion: version, staleReason: null })}
            >
              It still holds
            </Button>
          )}
          {proposal && (
            <TextLink page="/review/" query={{ item: proposal.id }}>
              Review the proposal
            </TextLink>
          )}
        </Group>
        <Failure error={update.error} />
      </Stack>
    </Notice>
  );
}
