export interface TemporalTarget {
  address: string;
  namespace: string;
  apiKey?: string;
  tls?: false | { serverRootCACertificate?: Buffer; clientCertPair?: { crt: Buffer; key: Buffer } };
}

/** Where workflows run: the team's Temporal, or one that embedded mode starts. */
export abstract class TemporalServer {
  /** Starts it, if need be. */
  abstract reach(): Promise<TemporalTarget>;
  /** Says why there is none and what to do, or nothing if there is or may be one. */
  abstract unavailableReason(): string | undefined;
}
