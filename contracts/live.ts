const RECONNECT_MS = 2000;
/** Refreshes are at least this far apart, since a bulk load sends thousands of events. */
const MIN_REFRESH_GAP_MS = 1000;

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export interface LiveView {
  /** Fetches a path of the server with the caller's credentials. */
  open: (path: string) => Promise<Response>;
  /** Reloads the data on the screen. */
  refresh: () => Promise<unknown>;
  setLive: (isLive: boolean) => void;
  signal: AbortSignal;
}

/** Keeps a screen up to date with a project's events, through outages, until the signal ends it. */
export async function followProject(project: string, { open, refresh, setLive, signal }: LiveView): Promise<void> {
  let [isDue, isRefreshing] = [false, false];
  const refreshSoon = async (): Promise<void> => {
    isDue = true;
    if (isRefreshing) return;
    isRefreshing = true;
    while (isDue && !signal.aborted) {
      isDue = false;
      const began = Date.now();
      await refresh();
      await sleep(Math.max(MIN_REFRESH_GAP_MS, 3 * (Date.now() - began)));
    }
    isRefreshing = false;
  };
  const follow = async (hasMissed: boolean): Promise<void> => {
    const response = await open(`/v1/projects/${encodeURIComponent(project)}/events`);
    if (hasMissed) void refreshSoon();
    if (!response.ok || !response.body) return;
    setLive(true);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let read; !(read = await reader.read()).done;) if (read.value.includes('data:')) void refreshSoon();
  };
  for (let hasMissed = false; !signal.aborted; hasMissed = true) {
    await follow(hasMissed).catch(() => undefined);
    if (signal.aborted) return;
    setLive(false);
    await sleep(RECONNECT_MS);
  }
}
