import { useDocumentVisibility } from '@mantine/hooks';
import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { followProject } from '#contracts/live';
import { refreshAll } from './calls.ts';
import { request } from './client.ts';

/**
 * Reloads the page's data whenever the project changes. A hidden tab disconnects, since browsers allow few connections.
 */
export function useLiveUpdates(project: string): boolean {
  const queries = useQueryClient();
  const isVisible = useDocumentVisibility() === 'visible';
  const [isLive, setLive] = useState(true);
  useEffect(() => {
    if (!isVisible) return;
    const stopping = new AbortController();
    const { signal } = stopping;
    void followProject(project, {
      open: (path) => request(path, { signal }),
      refresh: () => refreshAll(queries),
      setLive,
      signal,
    });
    return () => stopping.abort();
  }, [project, isVisible, queries]);
  return isLive;
}
