export interface TemporalTarget {
  address: string;
  namespace: string;
  apiKey?: string;
  tls?: false | { serverRootCACertificate?: Buffer; clientCertPair?: { crt: Buffer; key: Buffer } };
}

/** Provides Temporal: the team's own, or one that embedded mode starts. */
export abstract class TemporalServer {
  /** Starts Temporal if it is not running, and returns its address. */
  abstract reach(): Promise<TemporalTarget>;
  /** Returns why Temporal is not available and what to do, or undefined if it is or may be. */
  abstract unavailableReason(): string | undefined;
}
