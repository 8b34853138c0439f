import { Center } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { useSearchParams } from 'next/navigation';
import { useWindowEvent } from '@mantine/hooks';
import { useState, type ReactNode } from 'react';
import { roleCovers, roleIn } from '#contracts/access';
import { hasCode } from '#contracts/errors';
import { DEFAULT_PROJECT, USER_MODEL } from '#contracts/project-reference';
import { Failure } from '../kit/states.tsx';
import { client, hasSession, signIn } from '../server/client.ts';
import { Frame } from './frame.tsx';
import { NoSuchProject } from './no-such-project.tsx';
import { DashboardContext, type Dashboard } from './dashboard.ts';
import { SignIn } from './sign-in.tsx';

export const SESSION_QUERY = 'visit';

/** A link's code is in the fragment, which is sent to no server and leaves the address bar at once. */
async function loadSession() {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code) {
    history.replaceState(null, '', location.pathname + location.search);
    await signIn({ code }).catch((error: Error) => (hasSession() ? undefined : Promise.reject(error)));
  }
  if (!hasSession()) return null;
  const [me, { features, version }, { projects }] = await Promise.all([
    client.whoAmI({}),
    client.capabilities({}),
    client.listProjects({}),
  ]);
  return { me, features, version, projects };
}

export function AuthGate({ children }: { children: ReactNode }) {
  const { data, error, refetch } = useQuery({ queryKey: [SESSION_QUERY], queryFn: loadSession });
  const named = useSearchParams().get('project');
  const [begun, begin] = useState<string>();
  // A link that is pasted into an open page changes only its fragment.
  useWindowEvent('hashchange', () => location.hash.includes('code=') && location.reload());
  if (data === null || hasCode(error, 'unauthenticated')) return <SignIn because={error?.message} />;
  if (!data)
    return (
      error && (
        <Center component="main" h="100dvh">
          <Failure error={error} retry={() => void refetch()} />
        </Center>
      )
    );

  const { me, projects } = data;
  const project = named ?? projects.toSorted((a, b) => b.activeMemories - a.activeMemories)[0]?.slug ?? DEFAULT_PROJECT;
  const role =
    project === USER_MODEL
      ? roleIn(me, { id: 0, owner: me.person })
      : (projects.find(({ slug }) => slug === project)?.role ?? me.globalRole);
  const isKnown = project === USER_MODEL ? me.userModel : projects.some(({ slug }) => slug === project);
  if (!isKnown && project !== begun && (named || !role))
    return (
      <NoSuchProject {...{ project, projects }} begin={roleCovers(role, 'writer') ? () => begin(project) : undefined} />
    );
  const place: Dashboard = { ...data, project, may: (needed) => roleCovers(role, needed) };
  return (
    <DashboardContext value={place}>
      <Frame key={project}>{children}</Frame>
    </DashboardContext>
  );
}
