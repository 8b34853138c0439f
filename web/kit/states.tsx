'use client';
import { Box, Button, Group, Skeleton, Stack, Text, type BoxProps } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { hasCode } from '#contracts/errors';
import { inPlainWords } from './plain-words.ts';
import type { Tone } from './text.tsx';

export function Notice({ tone, ...rest }: BoxProps & { tone?: Tone; children: ReactNode }) {
  return <Box className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'} {...rest} />;
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => void }) {
  return (
    error && (
      <Notice tone="bad">
        <Group justify="space-between">
          {hasCode(error, 'unavailable') ? error.message : inPlainWords(error.message)}
          {retry && (
            <Button variant="default" onClick={retry}>
              Try again
            </Button>
          )}
        </Group>
      </Notice>
    )
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <Stack align="center" gap={4} py="xl" px="md" ta="center">
      <Text fw={600}>{title}</Text>
      {children && (
        <Text c="dimmed" size="sm" maw={460}>
          {children}
        </Text>
      )}
    </Stack>
  );
}

/** Data that was loaded stays on the page while the server is away. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data, error, refetch } = query;
  if (data !== undefined && (!error || hasCode(error, 'unavailable'))) return children(data);
  if (error) return <Failure error={error} retry={() => void refetch()} />;
  return (
    <Stack gap="xs" role="status" aria-label="Loading" aria-busy>
      {[90, 70, 80].map((width) => (
        <Skeleton key={width} h={16} w={`${width}%`} />
      ))}
    </Stack>
  );
}
