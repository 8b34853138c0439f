import { readFileSync } from 'node:fs';
import { messageOf, ProblemError } from '#contracts';
import type { TemporalSettings } from '#platform/config';
import type { TemporalTarget } from '#platform/temporal-server';

export function temporalTargetOf(address: string, settings: TemporalSettings): TemporalTarget {
  const read = (name: `TEMPORAL_TLS_${'CA' | 'CERT' | 'KEY'}_FILE`): Buffer | undefined => {
    try {
      return settings[name] ? readFileSync(settings[name]) : undefined;
    } catch (error) {
      throw new ProblemError(
        'invalid_input',
        `${name} cannot be read (${messageOf(error)}). Check its path and its mode.`,
      );
    }
  };
  const [serverRootCACertificate, crt, key] = [
    read('TEMPORAL_TLS_CA_FILE'),
    read('TEMPORAL_TLS_CERT_FILE'),
    read('TEMPORAL_TLS_KEY_FILE'),
  ];
  if (!crt !== !key)
    throw new ProblemError('invalid_input', 'Set TEMPORAL_TLS_CERT_FILE and TEMPORAL_TLS_KEY_FILE together.');
  const { TEMPORAL_NAMESPACE: namespace, TEMPORAL_API_KEY: apiKey } = settings;
  const isTls = settings.TEMPORAL_TLS ?? !!(apiKey ?? serverRootCACertificate ?? crt);
  return {
    address,
    namespace,
    apiKey,
    tls: isTls && { serverRootCACertificate, clientCertPair: crt && key && { crt, key } },
  };
}
