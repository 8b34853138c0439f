import { followProject } from '#contracts/live';
import { connect } from '../connection/connect.ts';
import type { Place } from './tab.ts';

/** For what no event tells of, such as heartbeats. */
const POLL_MS = 5000;

/** The screen's server. An embedded one may come back on another port, so it is looked for anew after each break. */
export class Link {
  isLive = true;
  /** The project's slug, for a reference to a remote. */
  name = '';
  waiting = 0;
  place!: Place;
  private readonly stopping = new AbortController();

  constructor(private readonly project: string) {}

  async connect({ start }: { start: boolean }): Promise<void> {
    const connection = await connect({ start });
    const { features } = await connection.client.capabilities({});
    this.place = { ...connection, project: this.project, features };
    await this.count();
  }

  async count(): Promise<void> {
    const { client, project, features } = this.place;
    const [status, asked] = await Promise.all([
      client.projectStatus({ project }),
      features.loops.available
        ? client.listApprovals({ project, status: 'pending' }).catch(() => undefined)
        : undefined,
    ]);
    [this.name, this.waiting] = [status.project, status.pendingProposals + (asked?.approvals.length ?? 0)];
  }

  follow(refresh: () => Promise<void>, changed: () => void): void {
    const { signal } = this.stopping;
    setInterval(() => void (this.isLive && refresh()), POLL_MS).unref();
    void followProject(this.project, {
      ...{ refresh, signal },
      open: async (path) => {
        if (!this.isLive) await this.connect({ start: false });
        return fetch(this.place.url + path, { headers: { authorization: `Bearer ${this.place.token}` }, signal });
      },
      setLive: (isLive) => ((this.isLive = isLive), changed()),
    });
  }

  close(): void {
    this.stopping.abort();
  }
}
