import { Button, Stack, Switch, Text } from '@mantine/core';
import { useState } from 'react';
import { describeRoles } from '#contracts/access';
import { USER_MODEL } from '#contracts/project-reference';
import { FormDialog } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Failure, Loaded } from '../../kit/states.tsx';
import { When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { usePlace } from '../../shell/place.ts';
import { IssueToken } from './tokens.tsx';

export function Members() {
  const { me, project } = usePlace();
  const [leaving, setLeaving] = useState<string>();
  const remove = useChange('removeMember', () => setLeaving(undefined));
  const [isAdding, setAdding] = useState(false);
  const [status, update] = [useCall('projectStatus', {}).data, useChange('updateProject')];
  const isTeams = project !== USER_MODEL;
  return (
    <Stack>
      <Panel
        title="Members"
        about="Whoever holds a token, or has come by single sign-on."
        actions={isTeams && <Button onClick={() => setAdding(true)}>Add a member</Button>}
      >
        <Loaded query={useCall('listMembers', {})}>
          {({ members }) => (
            <Rows
              label="Members"
              rows={members}
              empty={<Empty title="Only you, so far">Add a member to give them a token of their own.</Empty>}
              columns={[
                { title: 'Person', cell: ({ person }) => person },
                { title: 'Roles', isWide: true, cell: (member) => describeRoles(member) },
                { title: 'Agents', isNumber: true, cell: ({ agentTokens }) => agentTokens },
                { title: 'Since', cell: ({ since }) => <When at={since} /> },
                {
                  title: 'Action',
                  cell: ({ person }) =>
                    person !== me.person && (
                      <Button
                        variant="default"
                        size="compact-xs"
                        aria-label={`Remove ${person}`}
                        onClick={() => setLeaving(person)}
                      >
                        Remove
                      </Button>
                    ),
                },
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
      {leaving && (
        <FormDialog
          title={`Remove ${leaving}?`}
          verb="Remove"
          isDangerous
          change={remove}
          close={() => setLeaving(undefined)}
          submit={() => remove.mutate({ person: leaving })}
        >
          <Text size="sm">
            All their tokens stop working at once, their agents’ too. Single sign-on refuses them until you add them
            again.
          </Text>
        </FormDialog>
      )}
      {isAdding && <IssueToken kind="person" close={() => setAdding(false)} />}
    </Stack>
  );
}
