import { Button, Group, Stack, Text } from '@mantine/core';
import type { Memory } from '#contracts';
import { Panel } from '../../kit/layout.tsx';
import { MemoryLink } from '../../kit/links.tsx';
import { Failure } from '../../kit/states.tsx';
import { Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

/** Lists the memories that similarity finds, so that the reader can say how they relate. */
export function SameSubject({ memory }: { memory: Memory }) {
  const mayWrite = useDashboard().may('writer');
  const { earlier = [], later = [] } = useCall('sameSubject', { id: memory.id }).data ?? {};
  const link = useChange('linkMemories');
  const others = [
    ...later.map((other) => ({
      other,
      when: 'Later',
      verb: 'It replaces this one',
      fromId: other.id,
      toId: memory.id,
    })),
    ...earlier.map((other) => ({
      other,
      when: 'Earlier',
      verb: 'This one replaces it',
      fromId: memory.id,
      toId: other.id,
    })),
  ];
  if (others.length === 0) return null;
  return (
    <Panel
      title="On the same subject"
      about="Agents are told a later note together with an earlier one, until somebody decides"
    >
      <Failure error={link.error} />
      {others.map(({ other, when, verb, ...ids }) => (
        <Stack key={other.id} gap={4}>
          <Text size="xs" c="dimmed">
            {when} · <When at={other.occurredAt} /> · <MemoryLink id={other.id} project={other.project} />
          </Text>
          <Verbatim>{other.summary}</Verbatim>
          {mayWrite && (
            <Group gap="xs">
              <Button
                variant="default"
                disabled={link.isPending}
                onClick={() => link.mutate({ type: 'supersedes', ...ids })}
              >
                {verb}
              </Button>
              <Button
                variant="default"
                disabled={link.isPending}
                onClick={() => link.mutate({ type: 'unrelated_to', ...ids })}
              >
                They are unrelated
              </Button>
            </Group>
          )}
        </Stack>
      ))}
    </Panel>
  );
}
