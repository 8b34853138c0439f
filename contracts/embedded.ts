/** The embedded server and the CLI find each other through these files in `MEMORY_HOME`. */
export const HOME_FILES = {
  serverInfo: 'server.json',
  settings: 'settings.env',
  log: 'server.log',
  snapshots: 'snapshots',
  /** This folder exists only while the server installs Temporal. */
  temporalInstall: 'tools/temporal.new',
  /** `memory down` leaves this file, so that hooks do not start the server again. Any start removes it. */
  stopped: 'stopped',
} as const;

/** The content of `server.json`, written once the server is ready. */
export interface ServerInfo {
  url: string;
  token: string;
  pid: number;
  version: string;
  /** This is true if a command started the server because it needed one, and false after `memory up`. */
  onDemand: boolean;
}

export interface BackupOptions {
  home: string;
  file: string;
  /** If true, the database at DATABASE_URL is used in place of the home's store. */
  isCluster: boolean;
  replaces: boolean;
  onProgress: (step: string) => void;
}

export interface BackupSummary {
  file: string;
  rows: number;
  createdAt: string;
  version: string;
  /** The folder to which a restore moved the previous embedded store. */
  movedAside?: string;
  /** The steps that the operator must still take after a restore. */
  notes?: string[];
}

/** The exports of the server's bundle, which the CLI loads by path. A server runs until it gets a signal. */
export interface ServerEntry {
  /** Returns null if another process holds this home. */
  startEmbedded(options: {
    home: string;
    port?: number;
    onDemand: boolean;
    onProgress: (step: string) => void;
    onWarning: (warning: string) => void;
  }): Promise<ServerInfo | null>;
  startCluster(options: {
    home: string;
    port?: number;
    services: string[];
  }): Promise<{ url: string; services: string[] }>;
  /** Throws the error that a start with these settings would throw, and returns its warnings. */
  checkSettings(home: string): string[];
  backUp(options: BackupOptions): Promise<BackupSummary>;
  restore(options: BackupOptions): Promise<BackupSummary>;
  /** Returns the names of the migrations that it applied. */
  migrate(home: string): Promise<string[]>;
  /** Returns the model's folder. */
  downloadModel(home: string, onProgress: (share: number) => void): Promise<string>;
}
