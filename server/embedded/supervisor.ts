import type { messages, PGlite } from '@electric-sql/pglite';
import { PglitePgConnection } from '@electric-sql/pglite/node-postgres';
import { Logger } from '@nestjs/common';
import pg, { type ClientConfig, type PoolConfig } from 'pg';
import { DISK_FULL_STATE, diskFull, isDiskFull } from '#contracts/disk-full';
import { hasRoom } from './disk.ts';
import { startPglite } from './pglite.ts';

const READ_ONLY_STATE = '25006';
/** The first bytes of Query and Sync, the two messages after which a client waits for Postgres. */
const AWAITED = ['Q', 'S'].map((letter) => letter.charCodeAt(0));

type Reply = messages.BackendMessage &
  Partial<Pick<messages.DatabaseError, 'severity' | 'code' | 'message'>> & { status?: string };

/**
 * Restarts PGlite after a fatal error, as the postmaster does for Postgres. Postgres stops when it cannot write its
 * log, and PGlite would go on calling it. Here the connection is dropped instead, and the next one starts Postgres
 * again.
 */
export class PgliteSupervisor {
  /** If true, a nearly full disk makes transactions read-only, which keeps Postgres running for readers. */
  keepsReserve = false;
  private starting?: Promise<PGlite>;
  private lastStartLackedRoom = false;
  private isReadOnly = false;

  constructor(private readonly folder: string) {}

  running(): Promise<PGlite> {
    // A start takes seconds, so one that has found the disk full is not repeated until there is room.
    if (!this.starting && this.lastStartLackedRoom && !hasRoom(this.folder)) return Promise.reject(diskFull());
    return (this.starting ??= startPglite(this.folder).catch((error: unknown) => {
      this.starting = undefined;
      this.lastStartLackedRoom = isDiskFull(error);
      throw error;
    }));
  }

  /** Returns the configuration of a `pg` pool with one connection. */
  pool(): PoolConfig {
    const connect = (): PglitePgConnection => new PglitePgConnection({ pglite: this.session() });
    class Client extends pg.Client {
      constructor(config?: ClientConfig) {
        super({ ...config, connection: connect() } as ClientConfig);
      }
    }
    return { Client, max: 1, idleTimeoutMillis: 0, user: 'postgres', database: 'postgres', ssl: false };
  }

  async close(): Promise<void> {
    await (await this.starting?.catch(() => undefined))?.close();
  }

  /**
   * Returns one connection's proxy for PGlite. It fails for good once its Postgres has stopped, since its transaction
   * is lost.
   */
  private session(): PGlite {
    let pglite: PGlite | undefined;
    let isIdle = true;
    let failure: { cause: unknown; isReported: boolean } | undefined;
    const exchange = async (message: Uint8Array): Promise<Reply[]> => {
      pglite ??= await this.running();
      if (isIdle) await this.followDisk(pglite);
      const replies = this.checked(pglite, await pglite.execProtocolStream(message, { throwOnError: false }));
      isIdle = replies.at(-1)?.status === 'I';
      return replies;
    };
    const execProtocolStream = async (message: Uint8Array): Promise<Reply[]> => {
      try {
        if (!failure) return await exchange(message);
      } catch (cause) {
        failure = { cause, isReported: false };
      }
      // The client stops listening at the first error, and may have sent the rest of its query by then.
      if (failure.isReported || !AWAITED.includes(message[0]!)) return [];
      failure.isReported = true;
      throw failure.cause;
    };
    return { waitReady: Promise.resolve(), execProtocolStream } as unknown as PGlite;
  }

  private async followDisk(pglite: PGlite): Promise<void> {
    const isFull = this.keepsReserve && !hasRoom(this.folder);
    if (isFull === this.isReadOnly) return;
    await pglite.exec(`SET default_transaction_read_only = ${isFull}`);
    this.isReadOnly = isFull;
    Logger.warn(isFull ? 'The disk is full, so writes are refused.' : 'The disk has room again.', 'Store');
  }

  private checked(pglite: PGlite, replies: Reply[]): Reply[] {
    const fatal = replies.find(({ severity }) => severity === 'PANIC' || severity === 'FATAL');
    if (fatal) {
      Logger.warn(`Postgres has stopped, and will recover from its log: ${fatal.message}`, 'Store');
      [this.starting, this.isReadOnly] = [undefined, false];
      // Closing it in the usual way would write a checkpoint from a state that cannot be trusted.
      void pglite.fs?.closeFs().catch(() => undefined);
      throw isDiskFull(fatal) ? diskFull() : new Error(`Connection terminated: ${fatal.message}`);
    }
    for (const reply of replies) if (this.isReadOnly && reply.code === READ_ONLY_STATE) reply.code = DISK_FULL_STATE;
    return replies;
  }
}
