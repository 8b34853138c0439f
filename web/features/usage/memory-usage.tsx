import { Button, Group, Text, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { MemoryUsage } from '#contracts';
import type { NegativeMark } from '#contracts/marks';
import { FormDialog } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { Failure, Loaded } from '../../kit/states.tsx';
import { counted, Facts, Status, Tag, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

const RECENT = 5;

/** Shows how often and when one memory was told, with the buttons that mark it. */
export function UsagePanel({ id, isDeleted }: { id: string; isDeleted?: boolean }) {
  const mayMark = useDashboard().may('writer') && !isDeleted;
  return (
    <Panel title="Usage">
      <Loaded query={useCall('memoryUsage', { id, limit: RECENT })}>
        {(usage) => (
          <>
            <Facts
              of={{
                Told: usage.timesTold > 0 ? counted(usage.timesTold, 'time') : 'never',
                First: usage.firstToldAt && <When at={usage.firstToldAt} />,
                Last: usage.lastToldAt && <When at={usage.lastToldAt} />,
                Helpful: usage.helpful > 0 && counted(usage.helpful, 'mark'),
                Marked: usage.mark && <Status value={usage.mark} />,
              }}
            />
            {mayMark && <Marks usage={usage} />}
            {usage.recent.map(({ at, via, actor }, index) => (
              <Text key={index} size="xs" c="dimmed" truncate title={actor}>
                <Tag>{via}</Tag> <When at={at} />, {actor}
              </Text>
            ))}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Marks({ usage: { id, mark: standing, isHelpfulToYou } }: { usage: MemoryUsage }) {
  const [objection, setObjection] = useState<NegativeMark>();
  const close = (): void => setObjection(undefined);
  const [praise, object, unmark] = [useChange('markMemory'), useChange('markMemory', close), useChange('unmarkMemory')];
  return (
    <>
      <Group gap="xs">
        <Button
          variant={isHelpfulToYou ? 'filled' : 'default'}
          aria-pressed={isHelpfulToYou}
          onClick={() => (isHelpfulToYou ? unmark : praise).mutate({ id, mark: 'helpful' })}
        >
          Helpful
        </Button>
        {standing !== 'wrong' && (
          <Button variant="default" onClick={() => setObjection('wrong')}>
            Wrong
          </Button>
        )}
        {standing ? (
          <Button variant="default" onClick={() => unmark.mutate({ id, mark: standing })}>
            Take back “{standing}”
          </Button>
        ) : (
          <Button variant="default" onClick={() => setObjection('outdated')}>
            Outdated
          </Button>
        )}
      </Group>
      <Failure error={praise.error ?? unmark.error} />
      {objection && (
        <FormDialog
          title={`Mark this memory ${objection}`}
          verb={`Mark ${objection}`}
          change={object}
          close={close}
          submit={({ reason }) => object.mutate({ id, mark: objection, reason })}
        >
          <Text size="sm">
            It sinks in searches, and agents are told it only with this label. You can take it back.
          </Text>
          <TextInput name="reason" label="Why (optional)" maxLength={500} data-autofocus />
        </FormDialog>
      )}
    </>
  );
}
