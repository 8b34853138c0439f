import { ActionIcon, Text } from '@mantine/core';
import { ExitIcon } from '@radix-ui/react-icons';
import { useMutation } from '@tanstack/react-query';
import { FormDialog } from '../kit/forms.tsx';
import { forgetSession, signOut } from '../server/client.ts';

export function SignOut() {
  const attempt = useMutation({ mutationFn: signOut });
  return (
    <>
      <ActionIcon variant="default" aria-label="Sign out" onClick={() => attempt.mutate()}>
        <ExitIcon />
      </ActionIcon>
      {attempt.isError && (
        <FormDialog
          title="You are still signed in"
          verb="Sign this browser out"
          change={attempt}
          close={attempt.reset}
          submit={forgetSession}
        >
          <Text size="sm">
            The server could not end the session. You can still sign this browser out: it then forgets a token without
            which the session cannot be used.
          </Text>
        </FormDialog>
      )}
    </>
  );
}
