'use client';
import { Tabs } from '@mantine/core';
import { USER_MODEL } from '#contracts/project-reference';
import { Page } from '../../kit/layout.tsx';
import { useFilters, useDashboard } from '../../shell/dashboard.ts';
import { Learning } from './learning.tsx';
import { Members } from './members.tsx';
import { ProjectSettings } from './project.tsx';
import { Server } from './server.tsx';
import { Services } from './services.tsx';
import { Tokens } from './tokens.tsx';

export function Settings() {
  const { me, features, may, project } = useDashboard();
  const [{ tab }, change] = useFilters();
  const tabs = [
    { value: 'members', label: 'Members', Content: Members, isOffered: me.globalRole === 'admin' },
    { value: 'project', label: 'Project', Content: ProjectSettings, isOffered: may('admin') && project !== USER_MODEL },
    { value: 'tokens', label: 'Tokens', Content: Tokens, isOffered: true },
    { value: 'server', label: 'Embeddings', Content: Server, isOffered: true },
    { value: 'services', label: 'Connected services', Content: Services, isOffered: true },
    { value: 'learning', label: 'Learning', Content: Learning, isOffered: features.learning.available },
  ].filter(({ isOffered }) => isOffered);
  return (
    <Page title="Settings">
      <Tabs
        value={(tabs.find(({ value }) => value === tab) ?? tabs[0])?.value}
        onChange={(tab) => change({ tab })}
        keepMounted={false}
      >
        <Tabs.List>
          {tabs.map(({ value, label }) => (
            <Tabs.Tab key={value} value={value}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {tabs.map(({ value, Content }) => (
          <Tabs.Panel key={value} value={value} pt="md">
            <Content />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
