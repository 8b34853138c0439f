import { Anchor, Button, Group, Stack } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { USER_MODEL } from '#contracts/project-reference';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Failure, Loaded, Notice } from '../../kit/states.tsx';
import { Status, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { startConsent } from '../../server/client.ts';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';

export function Services() {
  const { project, features } = useDashboard();
  const { available, reason } = features.workspaceEnrollment;
  const [{ consent }] = useFilters();
  return (
    <Stack>
      <Panel title="Workspace services" about="Other MCP servers, whose tools your agents get once you have consented.">
        {available ? (
          consent ? (
            <Consent link={consent} />
          ) : (
            <Enrollment />
          )
        ) : (
          <Empty title="This server has none">{reason}</Empty>
        )}
      </Panel>
      {project !== USER_MODEL && features.loops.available && <Repositories />}
    </Stack>
  );
}

/** On a team's server, a consent link leads to this confirmation. */
function Consent({ link }: { link: string }) {
  const { me } = useDashboard();
  const start = useMutation({ mutationFn: () => startConsent(link) });
  return (
    <>
      <Notice>
        You are signed in as {me.person}. That person’s agents will act with the accounts that you connect next.
      </Notice>
      <Failure error={start.error} />
      <Group>
        <Button loading={start.isPending} onClick={() => start.mutate()}>
          Continue as {me.person}
        </Button>
      </Group>
    </>
  );
}

function Enrollment() {
  const [connect, cancel, disconnect] = [
    useChange('connectWorkspaceServices'),
    useChange('cancelWorkspaceServices'),
    useChange('disconnectWorkspaceServices'),
  ];
  // The link is kept here, since the server returns it only once.
  const [consentUrl, setConsentUrl] = useState<string>();
  const begin = (): void =>
    connect.mutate({}, { onSuccess: (reply) => setConsentUrl((earlier) => reply.consentUrl ?? earlier) });
  return (
    <Loaded query={useCall('workspaceServices', {})}>
      {({ status, reason, services }) => (
        <>
          {reason && <Notice tone="warn">{reason}</Notice>}
          <Rows
            label="Workspace services"
            rows={services}
            columns={[
              { title: 'Service', cell: ({ name }) => name },
              { title: 'State', cell: ({ connected }) => <Status value={connected ? 'connected' : status} /> },
              { title: 'Tools', isWide: true, cell: ({ tools }) => tools.join(', ') },
            ]}
          />
          {status === 'pending' && consentUrl && /^https?:/.test(consentUrl) && (
            <Notice>
              <Anchor href={consentUrl} target="_blank" rel="noreferrer">
                Give your consent
              </Anchor>
              , then come back to this tab.
            </Notice>
          )}
          {status === 'pending' && !consentUrl && (
            <Notice>A request waits for your consent. If you have lost its link, cancel it and connect again.</Notice>
          )}
          <Failure error={connect.error ?? cancel.error ?? disconnect.error} />
          <Group gap="xs">
            {status !== 'connected' && (
              <Button loading={connect.isPending} onClick={begin}>
                {status === 'pending' ? 'Check again' : 'Connect'}
              </Button>
            )}
            {status === 'pending' && (
              <Button variant="default" onClick={() => cancel.mutate({})}>
                Cancel
              </Button>
            )}
            {status === 'connected' && (
              <Button variant="default" loading={disconnect.isPending} onClick={() => disconnect.mutate({})}>
                Disconnect
              </Button>
            )}
          </Group>
        </>
      )}
    </Loaded>
  );
}

function Repositories() {
  return (
    <Panel title="Repositories" about="What the loops read, and where code anchors are checked.">
      <Loaded query={useCall('listRepositories', {})}>
        {({ repositories }) => (
          <Rows
            label="Repositories"
            rows={repositories}
            empty={<Empty title="None is connected">An admin runs “memory repos connect URL”.</Empty>}
            columns={[
              { title: 'Repository', cell: ({ remote }) => remote },
              { title: 'Commit', cell: ({ head }) => head?.slice(0, 8) },
              { title: 'Fetched', cell: ({ fetchedAt }) => <When at={fetchedAt} /> },
              {
                title: 'Checks, or what went wrong',
                isWide: true,
                cell: ({ failure, checks }) => failure ?? checks.join('; '),
              },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
