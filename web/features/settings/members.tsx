import { Button, Stack, Switch } from '@mantine/core';
import { useState } from 'react';
import { USER_MODEL } from '#contracts/project-reference';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Failure, Loaded } from '../../kit/states.tsx';
import { When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { usePlace } from '../../shell/place.ts';
import { IssueToken, rolesOf, stateOf } from './tokens.tsx';

export function Members() {
  const { project } = usePlace();
  const [isAdding, setAdding] = useState(false);
  const [status, update] = [useCall('projectStatus', {}).data, useChange('updateProject')];
  const isTeams = project !== USER_MODEL;
  return (
    <Stack>
      <Panel
        title="Members"
        about="Whoever holds a token that works. To remove somebody, revoke theirs."
        actions={isTeams && <Button onClick={() => setAdding(true)}>Add a member</Button>}
      >
        <Loaded query={useCall('listTokens', {})}>
          {({ tokens }) => (
            <Rows
              label="Members"
              rows={[
                ...Map.groupBy(
                  tokens.filter((token) => stateOf(token) === 'active'),
                  ({ person }) => person,
                ),
              ].map(([id, held]) => ({ id, held }))}
              empty={<Empty title="Only you, so far">Add a member to give them a token of their own.</Empty>}
              columns={[
                { title: 'Person', cell: ({ id }) => id },
                {
                  title: 'Roles',
                  isWide: true,
                  cell: ({ held }) =>
                    [...new Set(held.filter(({ kind }) => kind === 'person').flatMap(rolesOf))].join(', ') ||
                    'only through agents',
                },
                {
                  title: 'Agents',
                  isNumber: true,
                  cell: ({ held }) => held.filter(({ kind }) => kind === 'agent').length,
                },
                { title: 'Since', cell: ({ held }) => <When at={held[0]!.createdAt} /> },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      {isTeams && (
        <Panel title="Their agents">
          <Switch
            label={`Review what agents write to ${project}`}
            description="Each write becomes a proposal, which a person approves"
            checked={!!status?.reviewAgentWrites}
            disabled={!status || update.isPending}
            onChange={({ target }) => update.mutate({ reviewAgentWrites: target.checked })}
          />
          <Failure error={update.error} />
        </Panel>
      )}
      {isAdding && <IssueToken kind="person" close={() => setAdding(false)} />}
    </Stack>
  );
}
