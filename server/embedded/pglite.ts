import { fdatasyncSync, fsyncSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';
import { vector } from '@electric-sql/pglite-pgvector';
import { NodeFS } from '@electric-sql/pglite/nodefs';
import { diskFull, isDiskFull } from '#contracts/disk-full';
import { cannotFlushFolders } from '#contracts/flush';

const START_PARAMETERS = [
  // The default -F is removed, since it turns flushing off.
  ...PGlite.defaultStartParams.filter((parameter) => parameter !== '-F'),
  ...[
    'fsync=on',
    // Emscripten's fdatasync does nothing and, unlike its fsync, cannot be overridden.
    'wal_sync_method=fsync',
    // The buffers are small, since the system caches the files too and Postgres never frees memory that it has used.
    'shared_buffers=32MB',
  ].flatMap((setting) => ['-c', setting]),
];

/** The part of Emscripten's module that PGlite's types leave out. */
interface Emscripten {
  FS: { isDir(mode: number): boolean };
  NODEFS: {
    stream_ops: { fsync?: (stream: { nfd: number; node: { mode: number } }) => number };
    /** Turns Node's error into the one that Postgres gets. */
    tryFSOperation<Result>(operation: () => Result): Result;
  };
}

/** PGlite's own file system has no `fsync`, so what Postgres flushes would stay in the system's cache. */
class FlushingFiles extends NodeFS {
  hasRunOutOfRoom = false;

  override async init(...args: Parameters<NodeFS['init']>): ReturnType<NodeFS['init']> {
    const { emscriptenOpts } = await super.init(...args);
    const preRun = [...(emscriptenOpts.preRun ?? []), (module: unknown) => this.extend(module as Emscripten)];
    return { emscriptenOpts: { ...emscriptenOpts, preRun } };
  }

  private extend({ FS, NODEFS }: Emscripten): void {
    const attempt = NODEFS.tryFSOperation.bind(NODEFS);
    NODEFS.tryFSOperation = (operation) =>
      attempt(() => {
        try {
          return operation();
        } catch (error) {
          this.hasRunOutOfRoom ||= isDiskFull(error);
          throw error;
        }
      });
    NODEFS.stream_ops.fsync = ({ nfd, node }) =>
      NODEFS.tryFSOperation(() => {
        try {
          (FS.isDir(node.mode) ? fsyncSync : fdatasyncSync)(nfd);
        } catch (error) {
          if (!FS.isDir(node.mode) || !cannotFlushFolders(error)) throw error;
        }
        return 0;
      });
  }
}

/** Starts Postgres on a folder. It flushes its log before it acknowledges a commit. */
export async function startPglite(folder: string): Promise<PGlite> {
  const fs = new FlushingFiles(folder);
  try {
    return await PGlite.create({ fs, startParams: START_PARAMETERS, extensions: { vector } });
  } catch (error) {
    // PGlite's own error does not say why Postgres did not start.
    throw fs.hasRunOutOfRoom ? diskFull() : error;
  }
}
