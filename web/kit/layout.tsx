import { Group, SegmentedControl, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { useFilters } from '../shell/dashboard.ts';

interface Headed {
  title: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export const Page = ({ title, about, actions, back, children }: Headed & { back?: ReactNode }) => (
  <Stack>
    {back && (
      <Text size="sm" mb={-8}>
        {back}
      </Text>
    )}
    <Group justify="space-between" align="flex-start">
      <Stack gap={2} flex="1 1 280px" miw={0}>
        <Title order={1} size="1.25rem" fw={620} lineClamp={2}>
          {title}
        </Title>
        {about && (
          <Text c="dimmed" size="sm" component="div">
            {about}
          </Text>
        )}
      </Stack>
      <Group gap="xs">{actions}</Group>
    </Group>
    {children}
  </Stack>
);

export const Panel = ({ title, about, actions, children }: Headed) => (
  <Stack component="section" className="panel" gap="sm">
    <Group justify="space-between" align="flex-start" gap="xs">
      <Stack gap={0} flex="1 1 160px" miw={0}>
        <Title order={2} size="0.875rem" fw={620}>
          {title}
        </Title>
        {about && (
          <Text c="dimmed" size="xs">
            {about}
          </Text>
        )}
      </Stack>
      {actions}
    </Group>
    {children}
  </Stack>
);

export const Figure = ({ label, value, note }: { label: string; value: string; note?: ReactNode }) => (
  <div className="panel">
    <Text c="dimmed" size="xs">
      {label}
    </Text>
    <Text fz="1.5rem" fw={620}>
      {value}
    </Text>
    <Text c="dimmed" size="xs">
      {note}
    </Text>
  </div>
);

/** A filter with few values, of which the first is the default. */
export function Choice({ name, label, options }: { name: string; label: string; options: Record<string, string> }) {
  const [filters, change] = useFilters();
  const data = Object.entries(options).map(([value, label]) => ({ value, label }));
  return (
    <SegmentedControl
      size="xs"
      aria-label={label}
      data={data}
      value={filters[name] ?? data[0]?.value}
      onChange={(value) => change({ [name]: value })}
    />
  );
}
