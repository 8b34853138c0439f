import { Button, Stack, Text, Timeline } from '@mantine/core';
import { useState } from 'react';
import type { Memory } from '#contracts';
import { describeActor } from '#contracts/citation';
import { fieldChanges, type Content } from '#contracts/proposed-fields';
import { Panel } from '../../kit/layout.tsx';
import { Loaded } from '../../kit/states.tsx';
import { Facts, inWords, TextDiff, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';

const AT_ONCE = 20;

/** A field that `after` lacks counts as unchanged. */
export function Differences({ before, after }: { before: Memory; after: Content }) {
  const changed = fieldChanges(before, after);
  return (
    <Stack gap={6}>
      {typeof after.text === 'string' && after.text !== before.text && (
        <TextDiff before={before.text} after={after.text} />
      )}
      {changed.length > 0 && (
        <Facts
          of={Object.fromEntries(
            changed.map((change) => [
              inWords(change.field),
              <>
                <del>{change.before}</del> <ins>{change.after}</ins>
              </>,
            ]),
          )}
        />
      )}
    </Stack>
  );
}

export function Versions({ memory: { id, version } }: { memory: Memory }) {
  const [skipped, skip] = useState(0);
  // The cursor of a history is the version before its page.
  const before = Math.max(version - skipped - AT_ONCE - 1, 0);
  const history = useCall('memoryHistory', {
    id,
    cursor: before ? String(before) : undefined,
    limit: version - skipped - before,
  });
  return (
    <Panel title="Versions">
      <Loaded query={history}>
        {({ versions }) => (
          <Timeline bulletSize={12} lineWidth={2}>
            {versions
              .map((one, index) => (
                <Timeline.Item key={one.version} mt={index === versions.length - 1 ? 0 : 'md'}>
                  <Text size="sm" c="dimmed" mb={4}>
                    Version {one.version}: {one.change} by {describeActor(one.changedBy)}, <When at={one.updatedAt} />
                  </Text>
                  {index > 0 && <Differences before={versions[index - 1]!} after={one} />}
                </Timeline.Item>
              ))
              .reverse()}
          </Timeline>
        )}
      </Loaded>
      {before > 0 && (
        <Button variant="default" onClick={() => skip(skipped + AT_ONCE)}>
          Earlier versions
        </Button>
      )}
    </Panel>
  );
}
