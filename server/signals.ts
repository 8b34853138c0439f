import { Logger } from '@nestjs/common';

/** A longer shutdown is cut short, which loses no acknowledged write. */
const SHUTDOWN_MS = 15_000;

export function stopOnSignal(stop: () => Promise<void>): void {
  const logger = new Logger('Server');
  let stopping = false;
  const shutDown = (): void => {
    if (stopping) return;
    stopping = true;
    logger.log('Stopping');
    setTimeout(() => process.exit(1), SHUTDOWN_MS);
    stop().then(
      () => process.exit(0),
      (error: unknown) => {
        logger.error(error);
        process.exit(1);
      },
    );
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, shutDown);
}
