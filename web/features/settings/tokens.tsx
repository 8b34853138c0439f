import { Button, Checkbox, CopyButton, Group, Modal, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Role, Token } from '#contracts';
import { describeRoles, roleCovers, tokenState } from '#contracts/access';
import { USER_MODEL } from '#contracts/project-reference';
import { ROLES } from '#contracts/vocabulary';
import { FormDialog, type FormValues } from '../../kit/forms.tsx';
import { useReturningFocus } from '../../kit/keyboard.ts';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { Status, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

export function Tokens() {
  const { project } = useDashboard();
  const [isIssuing, setIssuing] = useState(false);
  const [revoking, setRevoking] = useState<Token>();
  const revoke = useChange('revokeToken', () => setRevoking(undefined));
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
              {
                title: 'Token',
                isWide: true,
                cell: (token) => (
                  <>
                    {token.name}, of {token.kind === 'agent' ? `${token.person}’s agent` : token.person}
                    <Text size="xs" c="dimmed">
                      {describeRoles(token)} · {token.id}
                    </Text>
                  </>
                ),
              },
              { title: 'State', cell: (token) => <Status value={tokenState(token)} /> },
              { title: 'Made', cell: ({ createdAt }) => <When at={createdAt} /> },
              { title: 'Last used', cell: ({ lastUsedAt }) => (lastUsedAt ? <When at={lastUsedAt} /> : 'not yet') },
              { title: 'Expires', cell: ({ expiresAt }) => (expiresAt ? <When at={expiresAt} /> : 'never') },
              {
                title: 'Action',
                cell: (token) =>
                  tokenState(token) === 'active' && (
                    <Button
                      variant="default"
                      size="compact-xs"
                      aria-label={`Revoke ${token.name}`}
                      onClick={() => setRevoking(token)}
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
      {revoking && (
        <FormDialog
          title={`Revoke ${revoking.name}?`}
          verb="Revoke"
          isDangerous
          change={revoke}
          close={() => setRevoking(undefined)}
          submit={() => revoke.mutate({ id: revoking.id })}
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
  const { me, project, may } = useDashboard();
  const issue = useChange('createToken');
  const members = useCall('listMembers', {}, { enabled: kind === 'person' }).data?.members;
  const setRole = useChange('setMemberRole');
  useReturningFocus();
  const submit = ({ name = '', person, role, everywhere }: FormValues): void => {
    const roles = everywhere ? { globalRole: role as Role } : { grants: [{ project, role: role as Role }] };
    const request = { kind, name: name || 'personal', person, ...roles };
    const known = members?.find(
      (member) => member.person === person?.trim().toLowerCase() && ![me.person, 'owner'].includes(member.person),
    );
    // A member who is added again with a lower role must not keep the higher one on an earlier token.
    if (!known) return issue.mutate(request);
    setRole.mutateAsync({ person: known.person, inProject: everywhere ? undefined : project, role: role as Role }).then(
      () => issue.mutate(request),
      () => undefined,
    );
  };
  if (issue.data)
    return (
      // Only its own button closes this dialog, so that the second half of a double click cannot lose the token.
      <Modal opened title="Copy the token now" onClose={() => undefined} withCloseButton={false}>
        <Stack gap="sm">
          <Text size="sm">It is shown only this once, and lasts 90 days at most.</Text>
          <Verbatim isCode>{issue.data.token}</Verbatim>
          <Group justify="flex-end" gap="xs">
            <CopyButton value={issue.data.token}>
              {({ copy, copied }) => (
                <Button variant="default" onClick={copy} data-autofocus>
                  {copied ? 'Copied' : 'Copy'}
                </Button>
              )}
            </CopyButton>
            <Button onClick={({ detail }) => detail < 2 && close()}>Done</Button>
          </Group>
        </Stack>
      </Modal>
    );
  return (
    <FormDialog
      title={kind === 'person' ? 'Add a member' : 'New token for an agent'}
      verb="Issue a token"
      change={setRole.isPending || setRole.isError ? setRole : issue}
      close={close}
      submit={submit}
    >
      {kind === 'person' && <TextInput name="person" label="Their name or e-mail address" required data-autofocus />}
      <TextInput
        name="name"
        label="What the token is for"
        placeholder={kind === 'person' ? 'personal' : undefined}
        required={kind === 'agent'}
        data-autofocus={kind === 'agent' || undefined}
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
