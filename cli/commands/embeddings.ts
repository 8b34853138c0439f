import { Option, type Command } from 'commander';
import type { RawInput } from '#contracts';
import { loadServer } from '../connection/embedded.ts';
import { homeFolder } from '../connection/home.ts';
import { describeEmbeddings } from '../render/embeddings.ts';
import { clearProgress, progress } from '../render/notes.ts';
import type { Session } from '../session.ts';
import { followReindexing } from '../transfer/indexing.ts';

export function embeddingCommands(program: Command, session: Session): void {
  const embeddings = program
    .command('embeddings')
    .description('look at the vector index, rebuild it, or move to another model');

  embeddings
    .command('status', { isDefault: true })
    .description('show the index, the model, and what is still to do')
    .action(async () => {
      const status = await (await session.client()).embeddingStatus({});
      session.print(status, () => describeEmbeddings(status));
    });

  embeddings
    .command('reindex')
    .description('rebuild the index from Postgres, or move to another model; searches go on meanwhile')
    .option('--model <name>', "OWNER/NAME on Hugging Face, a folder on the server, or the endpoint's name for it")
    .option('--file <path>', "the model's ONNX file (default: onnx/model_quantized.onnx)")
    .addOption(new Option('--pooling <kind>', 'default: mean').choices(['mean', 'cls']))
    .option('--query-prefix <text>', 'put before each query')
    .option('--document-prefix <text>', 'put before each passage')
    .option('--min-similarity <cosine>', 'what counts as evidence with this model', Number)
    .option('--no-wait', 'do not wait for it')
    .action(async ({ wait, ...request }: RawInput<'reindexEmbeddings'> & { wait: boolean }) => {
      const client = await session.client();
      const begun = await client.reindexEmbeddings(request);
      const status = wait ? await followReindexing(client, begun) : begun;
      session.print(status, () => describeEmbeddings(status));
    });

  embeddings
    .command('download')
    .description("fetch the settings' model into this machine's cache, for a server without a network")
    .action(async () => {
      const folder = await (
        await loadServer()
      ).downloadModel(homeFolder(), (share) => progress(`Downloading: ${Math.round(share * 100)}%`));
      clearProgress();
      session.print({ folder }, () => folder);
    });
}
