import { Button, Center, Code, Stack, Text, TextInput, Title } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { SIGN_IN_PATH } from '#contracts/sign-in';
import { onSubmit } from '../kit/forms.tsx';
import { Notice } from '../kit/states.tsx';
import { hasSingleSignOn, signIn } from '../server/client.ts';

export function SignIn({ because }: { because?: string }) {
  // A reload drops whatever was read in an earlier session.
  const attempt = useMutation({ mutationFn: signIn, onSuccess: () => location.reload() });
  const isOffered = useQuery({ queryKey: ['single sign-on'], queryFn: hasSingleSignOn }).data;
  const message = attempt.error?.message ?? because;
  return (
    <Center component="main" h="100dvh">
      <form onSubmit={onSubmit(({ token = '' }) => attempt.mutate({ token }))}>
        <Stack w={340} maw="100%">
          <Title order={1} size="h3">
            Sign in to Team Memory
          </Title>
          {isOffered && (
            <Button component="a" href={SIGN_IN_PATH} size="sm">
              Continue with single sign-on
            </Button>
          )}
          <Text c="dimmed">
            Run <Code>memory open</Code> for a link that signs you in, or paste your personal token.
          </Text>
          {message && <Notice tone="bad">{message}</Notice>}
          <TextInput name="token" type="password" label="Token" required autoFocus autoComplete="current-password" />
          <Button type="submit" size="sm" variant={isOffered ? 'default' : 'filled'} loading={attempt.isPending}>
            Sign in
          </Button>
        </Stack>
      </form>
    </Center>
  );
}
