import { Controller } from '@nestjs/common';
import { MemoryInput, type Input, type Output, type ProjectContext } from '#contracts';
import { withRedactions } from '#contracts/secrets';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { redact } from '../memories/redact.ts';
import { refuseUntrustedReporter, Writes } from '../memories/writes.ts';
import { exportPage } from './export.ts';
import { ingest, retireMissing } from './ingest.ts';

const IngestedMemory = MemoryInput.refine((memory) => memory.externalId, {
  path: ['externalId'],
  message: 'is required',
});

@Controller()
export class TransferController {
  constructor(
    private readonly database: Database,
    private readonly writes: Writes,
  ) {}

  @Handles('exportMemories')
  export(paging: Input<'exportMemories'>, { project }: ProjectContext): Promise<Output<'exportMemories'>> {
    return exportPage(this.database, project.id, paging);
  }

  @Handles('ingestMemories')
  async ingest(
    { memories, retire }: Input<'ingestMemories'>,
    context: ProjectContext,
  ): Promise<Output<'ingestMemories'>> {
    refuseUntrustedReporter(context);
    const counts = { added: 0, updated: 0, unchanged: 0 };
    let redacted = 0;
    const errors = await this.writes.runBatch(context, IngestedMemory, memories, async (writer, slice) => {
      for (const { redactions } of slice) redacted += redactions;
      for (const outcome of await ingest(
        writer,
        slice.map(({ value }) => value),
      ))
        counts[outcome]++;
    });
    // Stored keys were redacted, so the keys to keep must be redacted too in order to match.
    const keep = retire?.keep.map((externalId) => redact({ externalId }).value.externalId) ?? [];
    const retired = retire ? await this.writes.run(context, (writer) => retireMissing(writer, { ...retire, keep })) : 0;
    return withRedactions({ ...counts, retired, errors }, redacted);
  }
}
