import { Button, Checkbox, Group, NativeSelect, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import type { Member } from '#contracts';
import { describeRoles } from '#contracts/access';
import { USER_MODEL } from '#contracts/project-reference';
import { ROLES } from '#contracts/vocabulary';
import { FormDialog } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';
import { IssueToken } from './tokens.tsx';

export function Members() {
  const { me, project } = useDashboard();
  const [leaving, setLeaving] = useState<string>();
  const remove = useChange('removeNamedMember', () => setLeaving(undefined));
  const [isAdding, setAdding] = useState(false);
  const [changing, setChanging] = useState<Member>();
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
                  cell: (member) =>
                    member.person === 'owner' ? (
                      <span title="Whoever holds the server’s admin token is an admin, and cannot be removed here">
                        Holds the admin token
                      </span>
                    ) : (
                      member.person !== me.person && (
                        <Group gap={4} wrap="nowrap">
                          <Button
                            variant="default"
                            size="compact-xs"
                            aria-label={`Change role of ${member.person}`}
                            onClick={() => setChanging(member)}
                          >
                            Change role
                          </Button>
                          <Button
                            variant="default"
                            size="compact-xs"
                            aria-label={`Remove ${member.person}`}
                            onClick={() => setLeaving(member.person)}
                          >
                            Remove
                          </Button>
                        </Group>
                      )
                    ),
                },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      {changing && <ChangeRole member={changing} close={() => setChanging(undefined)} />}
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

function ChangeRole({ member, close }: { member: Member; close: () => void }) {
  const { project } = useDashboard();
  const change = useChange('setMemberRole', close);
  const roles = [{ value: '', label: 'none' }, ...ROLES];
  const [isGlobal, setGlobal] = useState(!!member.globalRole || project === USER_MODEL);
  const held = isGlobal ? member.globalRole : member.grants.find((grant) => grant.project === project)?.role;
  return (
    <FormDialog
      title={`The role of ${member.person}`}
      verb="Change it"
      change={change}
      close={close}
      submit={({ role }) =>
        change.mutate({
          person: member.person,
          inProject: isGlobal ? undefined : project,
          role: ROLES.find((known) => known === role) ?? null,
        })
      }
    >
      <Checkbox label="In all projects" checked={isGlobal} onChange={({ target }) => setGlobal(target.checked)} />
      <NativeSelect
        key={String(isGlobal)}
        name="role"
        label={isGlobal ? 'Role everywhere' : `Role in ${project}`}
        defaultValue={held ?? ''}
        data={roles}
      />
      <Text size="sm" c="dimmed">
        It holds at once for the tokens that they have, and their agents get no more than that. Single sign-on goes by
        their groups again at the next sign-in.
      </Text>
    </FormDialog>
  );
}
