import type { TellingReport } from '#contracts';
import type { Client } from '#contracts/client';
import { unless } from '#contracts/errors';

/** An older server lacks this operation, which must not fail the hook. */
export async function sendTelling(client: Client, project: string, telling: TellingReport): Promise<void> {
  await client.recordTelling({ project, telling }).catch(unless('not_found'));
}
