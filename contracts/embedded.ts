/** How the embedded server and the CLI that starts it find each other, through `MEMORY_HOME`. */
export const HOME_FILES = {
  serverInfo: 'server.json',
  settings: 'settings.env',
  log: 'server.log',
  snapshots: 'snapshots',
} as const;

/** The content of `server.json`, written once the server is ready. */
export interface ServerInfo {
  url: string;
  token: string;
  pid: number;
  version: string;
  /** Started by a command that needed it, not by `memory up`. */
  onDemand: boolean;
}

/** The server's bundle, which the CLI loads by path to become a server. Each server runs until it is signalled. */
export interface ServerEntry {
  /** Gives null if another process holds this home. */
  startEmbedded(options: {
    home: string;
    port?: number;
    onDemand: boolean;
    onProgress: (step: string) => void;
  }): Promise<ServerInfo | null>;
  startCluster(options: {
    home: string;
    port?: number;
    services: string[];
  }): Promise<{ url: string; services: string[] }>;
  /** Throws what a start with these settings would complain of. */
  checkSettings(home: string): void;
}
