import { Button, Group, Text } from '@mantine/core';
import { useState } from 'react';
import type { Loop, Output } from '#contracts';
import { describeActor } from '#contracts/citation';
import { describeBlocks, describeBudget } from '#contracts/describe-loops';
import { Page, Panel } from '../../kit/layout.tsx';
import { TextLink } from '../../kit/links.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Failure, Loaded } from '../../kit/states.tsx';
import { count, Facts, inWords, Status, Tags, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';
import { BudgetDialog, EnableDialog, PauseDialog, RunDialog } from './dialogs.tsx';
import { Runs } from './runs.tsx';

const DIALOGS = { run: RunDialog, enable: EnableDialog, pause: PauseDialog, budget: BudgetDialog };

export function stateOf({ settings: { enabled, pausedUntil, blockedReasons }, enabledRepositories }: Loop): string {
  if (!enabled) return enabledRepositories.length > 0 ? 'enabled for some repositories' : 'disabled';
  return pausedUntil ? 'paused' : blockedReasons.length > 0 ? 'blocked' : 'enabled';
}

export function LoopPage({ id }: { id: string }) {
  return <Loaded query={useCall('getLoop', { loop: id })}>{(loop) => <Shown loop={loop} />}</Loaded>;
}

function Shown({ loop }: { loop: Output<'getLoop'> }) {
  const { id, description, settings, audit } = loop;
  const { may } = useDashboard();
  const [dialog, open] = useState<keyof typeof DIALOGS>();
  const Dialog = dialog && DIALOGS[dialog];
  const [disable, pause] = [useChange('disableLoop'), useChange('pauseLoop')];
  return (
    <Page
      title={id}
      about={description}
      back={<TextLink page="/automations/">Automations</TextLink>}
      actions={may('writer') && <Button onClick={() => open('run')}>Run now</Button>}
    >
      <div className="halves">
        <Panel title="Definition">
          <Facts
            of={{
              Risk: <Status value={loop.riskLevel} />,
              'Default mode': inWords(loop.defaultMode),
              Triggers: <Tags values={loop.triggers} />,
              May: <Tags values={loop.capabilities} />,
              Gives: loop.outputs.join('; '),
              Version: loop.version,
            }}
          />
        </Panel>
        <Panel title="Settings">
          <Facts
            of={{
              State: <Status value={stateOf(loop)} />,
              'Held back by': settings.enabled && describeBlocks(settings.blockedReasons),
              Mode: inWords(settings.mode),
              Schedule: settings.cron,
              'Next run': loop.nextRunAt && `${loop.nextRunAt.slice(0, 16).replace('T', ' ')} UTC`,
              'Pause ends': settings.pausedUntil && <When at={settings.pausedUntil} />,
              Repositories: loop.enabledRepositories.join(', '),
              Budget:
                settings.budgets.map((budget) => describeBudget(budget, count)).join('; ') ||
                'None, so it uses no language model',
            }}
          />
          <Failure error={disable.error ?? pause.error} />
          {may('operator') ? (
            <Group gap="xs">
              <Button variant="default" onClick={() => open('enable')}>
                {settings.enabled ? 'Mode and schedule' : 'Enable'}
              </Button>
              <Button variant="default" onClick={() => open('budget')}>
                Budget
              </Button>
              {settings.enabled && (
                <Button
                  variant="default"
                  onClick={() => (settings.pausedUntil ? pause.mutate({ loop: id, until: null }) : open('pause'))}
                >
                  {settings.pausedUntil ? 'End the pause' : 'Pause'}
                </Button>
              )}
              {settings.enabled && (
                <Button variant="default" loading={disable.isPending} onClick={() => disable.mutate({ loop: id })}>
                  Disable
                </Button>
              )}
            </Group>
          ) : (
            <Text size="xs" c="dimmed">
              An operator can change these.
            </Text>
          )}
        </Panel>
      </div>
      <Runs loopId={id} />
      {audit.length > 0 && (
        <Panel title="Changes to its settings">
          <Rows
            label="Changes"
            rows={audit}
            columns={[
              { title: 'When', cell: ({ at }) => <When at={at} /> },
              { title: 'Who', cell: ({ actor }) => describeActor(actor) },
              { title: 'For', cell: ({ scope, repository }) => repository ?? scope },
              {
                title: 'Change',
                isWide: true,
                cell: ({ change, reason }) =>
                  [...Object.entries(change).map(describeChange), reason].filter(Boolean).join(', '),
              },
            ]}
          />
        </Panel>
      )}
      {Dialog && <Dialog loop={loop} close={() => open(undefined)} />}
    </Page>
  );
}

function describeChange([name, value]: [string, unknown]): string {
  if (name === 'enabled') return value ? 'enabled' : 'disabled';
  return `${inWords(name)}: ${typeof value === 'string' ? inWords(value) : JSON.stringify(value ?? 'none').replaceAll('"', '')}`;
}
