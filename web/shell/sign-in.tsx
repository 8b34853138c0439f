import { Button, Center, Code, Stack, Text, TextInput, Title } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { onSubmit } from '../kit/forms.tsx';
import { Notice } from '../kit/states.tsx';
import { signIn } from '../server/client.ts';

export function SignIn({ because }: { because?: string }) {
  // A reload drops whatever was read in an earlier session.
  const attempt = useMutation({ mutationFn: signIn, onSuccess: () => location.reload() });
  const message = attempt.error?.message ?? because;
  return (
    <Center component="main" h="100dvh">
      <form onSubmit={onSubmit(({ token = '' }) => attempt.mutate({ token }))}>
        <Stack w={340} maw="100%">
          <Title order={1} size="h3">
            Sign in to Team Memory
          </Title>
          <Text c="dimmed">
            Run <Code>memory open</Code> for a link that signs you in, or paste your personal token.
          </Text>
          {message && <Notice tone="bad">{message}</Notice>}
          <TextInput name="token" type="password" label="Token" required autoFocus autoComplete="current-password" />
          <Button type="submit" size="sm" loading={attempt.isPending}>
            Sign in
          </Button>
        </Stack>
      </form>
    </Center>
  );
}
