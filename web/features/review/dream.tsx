import { Checkbox, Divider, Stack, Text } from '@mantine/core';
import type { Dream } from '#contracts';
import { describeActor } from '#contracts/citation';
import { describeBytes } from '#contracts/limits';
import { FormDialog } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { TextLink } from '../../kit/links.tsx';
import { Empty, Loaded, Notice } from '../../kit/states.tsx';
import { count, counted, inWords, Status, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';
import { Decisions, type Decision } from './decisions.tsx';
import { Effect } from './effect.tsx';

export function PlanDream({ close }: { close: () => void }) {
  const [, change] = useFilters();
  const estimate = useCall('estimateDream', {});
  const plan = useChange('planDream', ({ id }) => (change({ item: id, from: null }), close()));
  return (
    <FormDialog
      title="Plan the upkeep of these memories"
      verb="Make a plan"
      change={plan}
      close={close}
      submit={({ llm }) => plan.mutate({ llm: !!llm, mostTokens: estimate.data?.mostTokens })}
    >
      <Loaded query={estimate}>
        {({ memories, activeMemories, bytes, model, mostTokens }) => (
          <>
            <Text size="sm">
              It looks at {count(memories)} of {counted(activeMemories, 'memory', 'memories')}. Nothing changes until
              you confirm the plan.
            </Text>
            {model && mostTokens > 0 && (
              <Checkbox
                name="llm"
                label={`Send their texts (${describeBytes(bytes)}) to ${model}, for up to ${count(mostTokens)} tokens`}
              />
            )}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

export function DreamCard({ id }: { id: string }) {
  return <Loaded query={useCall('getDream', { id })}>{(dream) => <Shown dream={dream} />}</Loaded>;
}

function Shown({ dream: { id, status, steps, examined, model, expiresAt, receipt } }: { dream: Dream }) {
  const { may } = useDashboard();
  const [confirm, dismiss] = [useChange('confirmDream'), useChange('dismissDream')];
  const offered: Decision[] = [
    { label: 'Apply the whole plan', key: 'a', act: () => confirm.mutate({ id }) },
    { label: 'Dismiss', key: 'x', act: () => dismiss.mutate({ id }) },
  ];
  return (
    <Panel
      title={`A dream over ${counted(examined, 'memory', 'memories')}`}
      about={
        <>
          {model ? `With ${model}` : 'Without a language model'}
          {status === 'pending' && (
            <>
              {' '}
              · expires <When at={expiresAt} />
            </>
          )}
        </>
      }
      actions={<Status value={status} />}
    >
      {status === 'empty' && <Empty title="It found nothing to change" />}
      {steps.map(({ kind, action, reason, memories }, index) => (
        <Stack key={index} gap="xs">
          <Divider label={`${index + 1}. ${inWords(kind)}`} labelPosition="left" />
          <Text size="sm" c="dimmed">
            {reason}
          </Text>
          <Effect action={action} versions={Object.fromEntries(memories.map(({ id, version }) => [id, version]))} />
        </Stack>
      ))}
      {receipt && (
        <Notice>
          This was {receipt.decision} by {describeActor(receipt.decidedBy)} <When at={receipt.decidedAt} />.
          {receipt.proposalIds.length > 0 && (
            <>
              {' '}
              To undo a step, open it:{' '}
              {receipt.proposalIds.map((item, index) => (
                <span key={item}>
                  <TextLink query={{ item }}>step {index + 1}</TextLink>{' '}
                </span>
              ))}
            </>
          )}
        </Notice>
      )}
      <Decisions
        offered={status === 'pending' ? offered : []}
        needs={may('writer') ? undefined : 'writer'}
        changes={[confirm, dismiss]}
      />
    </Panel>
  );
}
