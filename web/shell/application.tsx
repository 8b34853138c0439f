'use client';
import { MantineProvider, type MantineThemeOverride } from '@mantine/core';
import { useMounted } from '@mantine/hooks';
import { QueryCache, QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { Suspense, type ReactNode } from 'react';
import { hasCode } from '#contracts/errors';
import { AuthGate, SESSION_QUERY } from './auth-gate.tsx';

/** The page also polls, since some changes, such as heartbeats and settings, raise no event. */
const POLL_MS = 30_000;

const theme: MantineThemeOverride = {
  components: {
    Button: { defaultProps: { size: 'xs' } },
    // The scroll lock would add a style tag, which the content security policy forbids.
    Modal: { defaultProps: { lockScroll: false, size: 'lg', closeButtonProps: { 'aria-label': 'Close' } } },
    Anchor: { defaultProps: { fz: 'inherit', underline: 'always' } },
    NumberInput: { defaultProps: { hideControls: true } },
  },
};

const queries: QueryClient = new QueryClient({
  defaultOptions: {
    queries: {
      retry: (count, error) => count < 1 && hasCode(error, 'unavailable'),
      refetchInterval: POLL_MS,
      networkMode: 'always',
    },
    mutations: { networkMode: 'always' },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (hasCode(error, 'unauthenticated') && queryKey[0] !== SESSION_QUERY)
        void queries.invalidateQueries({ queryKey: [SESSION_QUERY] });
    },
  }),
});

/** Nothing is rendered at build time: every page depends on who is signed in. */
export function Application({ children }: { children: ReactNode }) {
  if (!useMounted()) return <noscript>The dashboard needs JavaScript.</noscript>;
  return (
    <MantineProvider theme={theme} defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
      <QueryClientProvider client={queries}>
        <Suspense>
          <AuthGate>{children}</AuthGate>
        </Suspense>
      </QueryClientProvider>
    </MantineProvider>
  );
}
