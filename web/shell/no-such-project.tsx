import { Anchor, Button, Center, Group, Stack, Text, Title } from '@mantine/core';
import type { Project } from '#contracts';
import { DASHBOARD_PATH } from '#contracts/dashboard';
import { queryOf } from './dashboard.ts';
import { SignOut } from './sign-out.tsx';

export const NoSuchProject = ({
  project,
  projects,
  begin,
}: {
  project: string;
  projects: Project[];
  begin?: () => void;
}) => (
  <Center component="main" mih="100dvh">
    <Stack maw={460} className="verbatim">
      <Title order={1} size="h3">
        You have no project named {project}
      </Title>
      <Text c="dimmed">
        It may be mistyped, renamed, or without a memory so far. If it is a colleague’s, ask an admin for a role in it.
      </Text>
      <Group gap="4px 12px">
        {projects.map(({ slug }) => (
          <Anchor key={slug} href={`${DASHBOARD_PATH}/${queryOf({ project: slug })}`}>
            {slug}
          </Anchor>
        ))}
      </Group>
      <Group>
        {begin && (
          <Button variant="default" onClick={begin}>
            Begin a project of this name
          </Button>
        )}
        <SignOut />
      </Group>
    </Stack>
  </Center>
);
