import { Button, Checkbox, CopyButton, Group, Modal, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Role, Token } from '#contracts';
import { describeRoles, roleCovers, tokenState } from '#contracts/access';
import { USER_MODEL } from '#contracts/project-reference';
import { ROLES } from '#contracts/vocabulary';
import { FormDialog, type FormValues } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { Status, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { usePlace } from '../../shell/place.ts';

export function Tokens() {
  const { project } = usePlace();
  const [isIssuing, setIssuing] = useState(false);
  const [doomed, setDoomed] = useState<Token>();
  const revoke = useChange('revokeToken', () => setDoomed(undefined));
  return (
    <Panel
      title="Tokens"
      about="Yours and those derived from them. An admin sees everyone’s."
      actions={project !== USER_MODEL && <Button onClick={() => setIssuing(true)}>New token for an agent</Button>}
    >
      <Loaded query={useCall('listTokens', {})}>
        {({ tokens }) => (
          <Rows
            label="Tokens"
            rows={tokens.toReversed()}
            empty={<Empty title="No token has been issued">“memory setup” makes one for your agent by itself.</Empty>}
            columns={[
              { title: 'Name', cell: ({ name }) => name },
              { title: 'Whose', cell: ({ person, kind }) => (kind === 'agent' ? `${person}’s agent` : person) },
              { title: 'Roles', isWide: true, cell: (token) => describeRoles(token) },
              { title: 'State', cell: (token) => <Status value={tokenState(token)} /> },
              { title: 'Expires', cell: ({ expiresAt }) => (expiresAt ? <When at={expiresAt} /> : 'never') },
              {
                title: 'Action',
                cell: (token) =>
                  tokenState(token) === 'active' && (
                    <Button
                      variant="default"
                      size="compact-xs"
                      aria-label={`Revoke ${token.name}`}
                      onClick={() => setDoomed(token)}
                    >
                      Revoke
                    </Button>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
      {isIssuing && <IssueToken kind="agent" close={() => setIssuing(false)} />}
      {doomed && (
        <FormDialog
          title={`Revoke ${doomed.name}?`}
          verb="Revoke"
          isDangerous
          change={revoke}
          close={() => setDoomed(undefined)}
          submit={() => revoke.mutate({ id: doomed.id })}
        >
          <Text size="sm">
            It stops working at once, with every token and browser session that came from it. This cannot be undone.
          </Text>
        </FormDialog>
      )}
    </Panel>
  );
}

export function IssueToken({ kind, close }: { kind: Token['kind']; close: () => void }) {
  const { me, project, may } = usePlace();
  const issue = useChange('createToken');
  const submit = ({ name = '', role, everywhere }: FormValues): void =>
    issue.mutate({
      kind,
      name,
      person: kind === 'person' ? name : undefined,
      ...(everywhere ? { globalRole: role as Role } : { grants: [{ project, role: role as Role }] }),
    });
  if (issue.data)
    return (
      <Modal opened title="Copy the token now" onClose={close} closeOnClickOutside={false}>
        <Stack gap="sm">
          <Text size="sm">It is shown only this once, and lasts 90 days at most.</Text>
          <Verbatim isCode>{issue.data.token}</Verbatim>
          <Group justify="flex-end" gap="xs">
            <CopyButton value={issue.data.token}>
              {({ copy, copied }) => (
                <Button variant="default" onClick={copy}>
                  {copied ? 'Copied' : 'Copy'}
                </Button>
              )}
            </CopyButton>
            <Button onClick={close}>Done</Button>
          </Group>
        </Stack>
      </Modal>
    );
  return (
    <FormDialog
      title={kind === 'person' ? 'Add a member' : 'New token for an agent'}
      verb="Issue a token"
      change={issue}
      close={close}
      submit={submit}
    >
      <TextInput
        name="name"
        label={kind === 'person' ? 'Their name or e-mail address' : 'Name'}
        required
        data-autofocus
      />
      <NativeSelect
        name="role"
        label={`Role in ${project}`}
        defaultValue={may('writer') ? 'writer' : 'reader'}
        data={ROLES.filter(may)}
      />
      {roleCovers(me.globalRole, 'reader') && <Checkbox name="everywhere" label="In all other projects too" />}
    </FormDialog>
  );
}
