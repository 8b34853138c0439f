import { messageOf } from '#contracts';

const NETWORK_ERRORS = ['ECONNREFUSED', 'ECONNRESET', 'EHOSTUNREACH', 'ENOTFOUND', 'EAI_AGAIN', 'EPIPE', 'ETIMEDOUT'];
const DRIVER_ERRORS = [
  'Connection terminated',
  'timeout exceeded when trying to connect',
  'not queryable',
  'Query runner already released',
];
const POSTGRES_ERRORS = [
  'terminating connection',
  'database system is starting up',
  'database system is shutting down',
  'database system is in recovery',
  'database system is not yet accepting',
];
const SIGNS = [...NETWORK_ERRORS, ...DRIVER_ERRORS, ...POSTGRES_ERRORS];

/** The driver and TypeORM give most of these errors no code, so they are recognised by their messages. */
export function isConnectionLost(error: unknown): boolean {
  const message = messageOf(error);
  return SIGNS.some((sign) => message.includes(sign));
}
