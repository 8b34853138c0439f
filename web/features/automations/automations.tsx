'use client';
import { Switch, Text } from '@mantine/core';
import type { Loop } from '#contracts';
import { roleCovers } from '#contracts/access';
import { describeActor } from '#contracts/citation';
import { Page, Panel } from '../../kit/layout.tsx';
import { TextLink } from '../../kit/links.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Failure, Loaded, Notice } from '../../kit/states.tsx';
import { inWords, Status, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';
import { LoopPage, stateOf } from './loop-page.tsx';
import { RunPage } from './run-page.tsx';
import { Runs } from './runs.tsx';

export function Automations() {
  const { available, reason } = useDashboard().features.loops;
  const [{ loop, run }] = useFilters();
  if (!available)
    return (
      <Page title="Automations">
        <Empty title="This server cannot run loops">{reason}</Empty>
      </Page>
    );
  return run ? <RunPage key={run} id={run} /> : loop ? <LoopPage key={loop} id={loop} /> : <Catalogue />;
}

function Catalogue() {
  const { me } = useDashboard();
  const [loops, killSwitch, setKillSwitch] = [
    useCall('listLoops', {}),
    useCall('getKillSwitch', {}).data,
    useChange('setKillSwitch'),
  ];
  const isOn = setKillSwitch.isPending ? setKillSwitch.variables.enabled : killSwitch?.enabled;
  const last = killSwitch?.audit[0];
  return (
    <Page
      title="Automations"
      about="Upkeep that reads, reports and proposes. Anything more waits for a person."
      actions={
        roleCovers(me.globalRole, 'operator') && (
          <Switch
            label="Kill switch"
            color="red"
            checked={!!isOn}
            disabled={!killSwitch}
            onChange={({ target }) => setKillSwitch.mutate({ enabled: target.checked })}
          />
        )
      }
    >
      <Failure error={setKillSwitch.error} />
      {killSwitch?.enabled && (
        <Notice tone="warn">
          The kill switch is on: no event or schedule starts a loop in any project. Runs by hand still work.
          {last && (
            <>
              {' '}
              Set by {describeActor(last.actor)} <When at={last.at} />.
            </>
          )}
        </Notice>
      )}
      <Panel title="Loops">
        <Loaded query={loops}>
          {({ loops }) => (
            <Rows<Loop>
              label="Loops"
              rows={loops}
              columns={[
                {
                  title: 'Loop',
                  isWide: true,
                  cell: ({ id, description }) => (
                    <>
                      <TextLink page="/automations/" query={{ loop: id }}>
                        {id}
                      </TextLink>
                      <Text size="xs" c="dimmed">
                        {description}
                      </Text>
                    </>
                  ),
                },
                { title: 'State', cell: (loop) => <Status value={stateOf(loop)} /> },
                { title: 'Mode', cell: ({ settings }) => inWords(settings.mode) },
                { title: 'Risk', cell: ({ riskLevel }) => <Status value={riskLevel} /> },
                { title: 'Schedule', cell: ({ settings }) => settings.cron },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      <Runs />
    </Page>
  );
}
