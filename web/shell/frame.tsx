import { ActionIcon, Group, NativeSelect, Text, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import {
  ActivityLogIcon,
  BarChartIcon,
  CheckCircledIcon,
  DashboardIcon,
  GearIcon,
  LayersIcon,
  LoopIcon,
  MagnifyingGlassIcon,
  MoonIcon,
  PersonIcon,
  PieChartIcon,
  SunIcon,
} from '@radix-ui/react-icons';
import { usePathname, useRouter } from 'next/navigation';
import type { ReactNode } from 'react';
import { USER_MODEL } from '#contracts/project-reference';
import { useWaiting } from '../features/review/waiting.ts';
import { useShortcuts } from '../kit/keyboard.ts';
import { ProjectLink } from '../kit/links.tsx';
import { Notice } from '../kit/states.tsx';
import { Tag } from '../kit/text.tsx';
import { useLiveUpdates } from '../server/events.ts';
import { queryOf, useDashboard } from './dashboard.ts';
import { RedactionNotice } from './redaction-notice.tsx';
import { SignOut } from './sign-out.tsx';

const PAGES = [
  { path: '/', name: 'Overview', Icon: DashboardIcon },
  { path: '/memories/', name: 'Memories', Icon: LayersIcon },
  { path: '/query/', name: 'Query', Icon: MagnifyingGlassIcon },
  { path: '/review/', name: 'Review', Icon: CheckCircledIcon },
  { path: '/agents/', name: 'Agents', Icon: PersonIcon, isTeams: true },
  { path: '/automations/', name: 'Automations', Icon: LoopIcon, isTeams: true, feature: 'loops' as const },
  { path: '/evals/', name: 'Evals', Icon: BarChartIcon, isTeams: true },
  { path: '/activity/', name: 'Activity', Icon: ActivityLogIcon },
  { path: '/usage/', name: 'Usage', Icon: PieChartIcon },
  { path: '/settings/', name: 'Settings', Icon: GearIcon },
];

/** Pages get the keys of the keyboard's top row: 1 to 9, then 0. */
const keyOf = (index: number): string => String((index + 1) % 10);

export function Frame({ children }: { children: ReactNode }) {
  const { me, project, projects, features } = useDashboard();
  const [pathname, router] = [usePathname(), useRouter()];
  const isLive = useLiveUpdates(project);
  const { total } = useWaiting();
  const isDark = useComputedColorScheme() === 'dark';
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const pages = PAGES.filter(
    ({ isTeams, feature }) => !(isTeams && project === USER_MODEL) && (!feature || features[feature].available),
  );
  useShortcuts([
    ...pages.map(({ path }, index): [string, () => void] => [
      keyOf(index),
      () => router.push(path + queryOf({ project })),
    ]),
    ['/', () => document.querySelector<HTMLElement>('input[type=search]')?.focus()],
  ]);
  const slugs = [...new Set([...projects.map(({ slug }) => slug), project])].filter((slug) => slug !== USER_MODEL);

  return (
    <div className="frame">
      <a className="skip" href="#page">
        Skip to the page
      </a>
      <aside className="side" aria-label="Project and pages">
        <Text fw={650} px={10} className="off-phone">
          Team Memory
        </Text>
        <NativeSelect
          className="project"
          aria-label="Project"
          size="xs"
          value={project}
          data={[...slugs, ...(me.userModel ? [{ value: USER_MODEL, label: 'My user model' }] : [])]}
          onChange={({ target }) =>
            router.push((target.value === USER_MODEL ? '/' : pathname) + queryOf({ project: target.value }))
          }
        />
        <nav aria-label="Pages">
          {pages.map(({ path, name, Icon }, index) => (
            <ProjectLink
              key={path}
              page={path}
              aria-current={path === pathname ? 'page' : undefined}
              aria-keyshortcuts={keyOf(index)}
              title={`Press ${keyOf(index)}`}
            >
              <Icon aria-hidden /> {name} {name === 'Review' && total > 0 && <Tag tone="accent">{total}</Tag>}
            </ProjectLink>
          ))}
        </nav>
        <Group gap={4} wrap="nowrap" pl={10}>
          <Text size="sm" c="dimmed" truncate flex={1} className="off-phone">
            {me.person}
          </Text>
          <ActionIcon
            variant="default"
            aria-label={isDark ? 'Use the light theme' : 'Use the dark theme'}
            onClick={() => setColorScheme(isDark ? 'light' : 'dark')}
          >
            {isDark ? <SunIcon /> : <MoonIcon />}
          </ActionIcon>
          <SignOut />
        </Group>
      </aside>
      <main id="page">
        {!isLive && (
          <Notice tone="warn" mb="md">
            Live updates have stopped. Trying to reach the server again…
          </Notice>
        )}
        <RedactionNotice />
        {children}
      </main>
    </div>
  );
}
