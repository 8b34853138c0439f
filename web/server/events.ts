import { useDocumentVisibility } from '@mantine/hooks';
import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { refreshAll } from './calls.ts';
import { request } from './client.ts';

const RECONNECT_MS = 2000;
/** A bulk load sends thousands of events. */
const REST_MS = 1000;

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Reads again what is shown whenever the project changes. A hidden tab lets go, since browsers allow few connections. */
export function useLiveUpdates(project: string): boolean {
  const queries = useQueryClient();
  const isVisible = useDocumentVisibility() === 'visible';
  const [isLive, setLive] = useState(true);
  useEffect(() => {
    if (!isVisible) return;
    const stopping = new AbortController();
    let [isDue, isRefreshing] = [false, false];
    const refreshSoon = async (): Promise<void> => {
      isDue = true;
      if (isRefreshing) return;
      isRefreshing = true;
      while (isDue && !stopping.signal.aborted) {
        isDue = false;
        const began = Date.now();
        await refreshAll(queries);
        await sleep(Math.max(REST_MS, 3 * (Date.now() - began)));
      }
      isRefreshing = false;
    };
    const follow = async (hasMissed: boolean): Promise<void> => {
      const response = await request(`/v1/projects/${encodeURIComponent(project)}/events`, { signal: stopping.signal });
      if (hasMissed) void refreshSoon();
      if (!response.ok || !response.body) return;
      setLive(true);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let read; !(read = await reader.read()).done;) if (read.value.includes('data:')) void refreshSoon();
    };
    void (async () => {
      for (let hasMissed = false; !stopping.signal.aborted; hasMissed = true) {
        await follow(hasMissed).catch(() => undefined);
        if (!stopping.signal.aborted) setLive(false);
        await sleep(RECONNECT_MS);
      }
    })();
    return () => stopping.abort();
  }, [project, isVisible, queries]);
  return isLive;
}
