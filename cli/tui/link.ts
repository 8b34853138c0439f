import { hasCode, messageOf, unless } from '#contracts/errors';
import { followProject } from '#contracts/live';
import { USER_MODEL } from '#contracts/project-reference';
import { connect } from '../connection/connect.ts';
import { PAGE, type TabContext } from './tab.ts';

/** The screen also polls, since some changes, such as heartbeats, raise no event. */
const POLL_MS = 5000;
const AWAY = 'The server is away, so this may be out of date. Retrying; r starts a local one.';

/**
 * The TUI's connection to the server. An embedded server may come back on another port, so each reconnect looks it up
 * again.
 */
export class Link {
  isLive = true;
  trouble = AWAY;
  /** The project's slug, which differs from `project` when that names a remote. */
  name = '';
  waiting = 0;
  place!: TabContext;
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
    const isTeams = project !== USER_MODEL;
    const [status, personal, asked] = await Promise.all([
      client.projectStatus({ project }),
      isTeams ? client.projectStatus({ project: USER_MODEL }).catch(unless('forbidden')) : undefined,
      isTeams && features.loops.available
        ? client.listApprovals({ project, status: 'pending', limit: PAGE }).catch(unless('unavailable'))
        : undefined,
    ]);
    this.name = status.project;
    this.waiting = status.pendingProposals + (personal?.pendingProposals ?? 0) + (asked?.approvals.length ?? 0);
  }

  follow(refresh: () => Promise<void>, changed: () => void): void {
    const { signal } = this.stopping;
    setInterval(() => void (this.isLive && refresh()), POLL_MS).unref();
    void followProject(this.project, {
      refresh,
      signal,
      open: async (path) => {
        if (!this.isLive)
          await this.connect({ start: false }).catch((error: unknown) => {
            this.trouble = hasCode(error, 'unavailable') ? AWAY : messageOf(error);
            throw error;
          });
        return fetch(this.place.url + path, { headers: { authorization: `Bearer ${this.place.token}` }, signal });
      },
      setLive: (isLive) => ((this.isLive = isLive), changed()),
    });
  }

  close(): void {
    this.stopping.abort();
  }
}
