import { Button, Stack, Text, Timeline } from '@mantine/core';
import type { LoopPack, Run } from '#contracts';
import { describeActor } from '#contracts/citation';
import { describeAction, describeBlocks, describeUndone } from '#contracts/describe-loops';
import { Page, Panel } from '../../kit/layout.tsx';
import { MemoryLink, TextLink } from '../../kit/links.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Failure, Loaded, Notice } from '../../kit/states.tsx';
import { count, counted, Facts, inWords, Status, Tag, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';

export function RunPage({ id }: { id: string }) {
  return <Loaded query={useCall('getRun', { id })}>{(run) => <Shown run={run} />}</Loaded>;
}

function Shown({ run }: { run: Run }) {
  const { id, loopId, trigger, traces, contextPack, proposalIds, feedback } = run;
  const { report, ...output } = run.output;
  const [, change] = useFilters();
  const [cancel, replay, rate] = [
    useChange('cancelRun'),
    useChange('replayRun', (next) => change({ run: next.id })),
    useChange('rateRun'),
  ];
  const waiting = run.approvals.find(({ status }) => status === 'pending');
  const actionOf = (approvalId: unknown): string => {
    const action = run.approvals.find((approval) => approval.id === approvalId)?.proposedAction;
    return action ? ` (to ${describeAction(action)})` : '';
  };
  const actions =
    useDashboard().may('writer') &&
    (run.finishedAt ? (
      <>
        {['useful', 'noisy'].map((rating) => (
          <Button
            key={rating}
            variant={feedback?.rating === rating ? 'filled' : 'default'}
            aria-pressed={feedback?.rating === rating}
            onClick={() => rate.mutate({ id, rating })}
          >
            It was {rating}
          </Button>
        ))}
        <Button variant="default" loading={replay.isPending} onClick={() => replay.mutate({ id })}>
          Run again
        </Button>
      </>
    ) : (
      <Button variant="default" loading={cancel.isPending} onClick={() => cancel.mutate({ id })}>
        Cancel the run
      </Button>
    ));
  return (
    <Page
      title={
        <>
          Run of {loopId} <Status value={run.status} />
        </>
      }
      about={id}
      back={
        <TextLink page="/automations/" query={{ loop: loopId }}>
          {loopId}
        </TextLink>
      }
      actions={actions}
    >
      <Failure error={cancel.error ?? replay.error ?? rate.error} />
      {run.blockedReasons.length > 0 && (
        <Notice tone="warn">It was blocked because {describeBlocks(run.blockedReasons)}.</Notice>
      )}
      {run.error && <Notice tone="bad">{run.error}</Notice>}
      {describeUndone(run.approvals).map((undone) => (
        <Notice key={undone} tone="bad">
          {undone}
        </Notice>
      ))}
      {waiting?.proposedAction && (
        <Notice tone="warn">
          It asks to {describeAction(waiting.proposedAction)}.{' '}
          <TextLink page="/review/" query={{ item: waiting.id }}>
            Review this
          </TextLink>
        </Notice>
      )}
      <div className="with-aside">
        <Stack>
          <Panel
            title="Output"
            about={
              proposalIds.length > 0 && (
                <TextLink page="/review/" query={{ item: proposalIds[0], status: 'all' }}>
                  {counted(proposalIds.length, 'proposal')}
                </TextLink>
              )
            }
          >
            <Verbatim isCode={typeof report === 'string'}>
              {typeof report === 'string' ? report : (run.summary ?? 'None so far.')}
            </Verbatim>
            {Object.keys(output).length > 0 && (
              <details>
                <summary>All of it, as JSON</summary>
                <Verbatim isCode>{JSON.stringify(output, null, 2)}</Verbatim>
              </details>
            )}
          </Panel>
          {contextPack && <Pack {...contextPack} />}
        </Stack>
        <Stack>
          <Panel title="Details">
            <Facts
              of={{
                Trigger: `${inWords(trigger.type)} from ${trigger.source}`,
                Trust: trigger.trust,
                Mode: inWords(run.mode) + (run.dryRun ? ', dry run' : ''),
                'Asked by': describeActor(run.requester),
                Reason: run.reason,
                Repository: run.repository,
                Started: <When at={run.createdAt} />,
                Tokens: count(run.cost.tokens),
              }}
            />
          </Panel>
          <Panel title="Timeline">
            <Timeline bulletSize={10} lineWidth={2} active={traces.length}>
              {traces.map(({ at, type, title, payload }, index) => (
                <Timeline.Item key={index} mt={index > 0 ? 8 : 0}>
                  <Text size="xs" c="dimmed" lh={1}>
                    +{((Date.parse(at) - Date.parse(run.createdAt)) / 1000).toFixed(1)} s · {inWords(type)}
                  </Text>
                  <Text size="sm" className="verbatim">
                    {title}
                    {actionOf(payload?.approvalId)}
                  </Text>
                </Timeline.Item>
              ))}
            </Timeline>
          </Panel>
        </Stack>
      </div>
    </Page>
  );
}

function Pack({ estimatedTokens, tokenBudget, instructions, memories, exclusions, warnings, diff }: LoopPack) {
  const rows = [
    ...instructions.map(({ path, ...rest }) => ({ ...rest, isIn: true, what: path })),
    ...[...memories, ...exclusions].map(({ memoryId, summary, ...rest }, index) => ({
      ...rest,
      isIn: index < memories.length,
      what: <MemoryLink id={memoryId}>{summary}</MemoryLink>,
    })),
  ];
  const changes = diff
    ? `; since the last run ${diff.addedMemoryIds.length} added, ${diff.removedMemoryIds.length} removed, ${diff.changedMemoryIds.length} changed`
    : '';
  return (
    <Panel title="Context pack" about={`About ${count(estimatedTokens)} of ${count(tokenBudget)} tokens${changes}`}>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <Rows
        label="Context pack"
        rows={rows}
        empty={
          <Text size="sm" c="dimmed">
            No memory was found for its task.
          </Text>
        }
        columns={[
          { title: 'Used', cell: ({ isIn }) => <Tag tone={isIn ? 'good' : undefined}>{isIn ? 'in' : 'out'}</Tag> },
          {
            title: 'What, and why',
            isWide: true,
            cell: ({ what, reason }) => (
              <>
                {what}
                <Text size="xs" c="dimmed">
                  {reason}
                </Text>
              </>
            ),
          },
          { title: 'Tokens', isNumber: true, cell: ({ estimatedTokens }) => count(estimatedTokens) },
        ]}
      />
    </Panel>
  );
}
