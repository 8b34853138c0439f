import { Option, type Command } from 'commander';
import type { SearchMode } from '#contracts';
import { SEARCH_MODES } from '#contracts/vocabulary';
import { commaList, takingText, textOrInput, wholeNumber } from '../arguments.ts';
import { restartServer } from '../connection/embedded.ts';
import { usageError } from '../exit-codes.ts';
import { note } from '../render/notes.ts';
import { renderAnswer, renderRawSearch, renderSearch } from '../render/search.ts';
import { plain } from '../render/terminal.ts';
import type { Session } from '../session.ts';

interface RecallOptions {
  query?: string;
  mode?: SearchMode;
  tags?: string[];
  type?: string;
  since?: string;
  until?: string;
  asOf?: string;
  now?: string;
  userModel: boolean;
  limit?: number;
  llm?: boolean;
}

function recallCommand(program: Command, name: string, description: string): Command {
  return takingText(
    program
      .command(name)
      .description(description)
      .argument('[query...]', 'a question, keywords, an identifier or a path; - for standard input'),
  )
    .option('--query <text>', 'the query, as an option')
    .addOption(new Option('--mode <mode>', 'default: hybrid').choices(SEARCH_MODES))
    .option('--tags <a,b>', 'only memories with all of these tags', commaList)
    .option('--type <type>', 'only memories of this type')
    .option('--since <time>', 'only what occurred from then on')
    .option('--until <time>', 'only what occurred up to then')
    .option('--as-of <time>', 'search what was known then')
    .option('--now <time>', 'anchors words such as "last week"')
    .option('--no-user-model', 'leave out your private user model and session notes');
}

async function recallInput(words: string[], options: RecallOptions, session: Session) {
  const query = [options.query, await textOrInput(words, session)].filter(Boolean).join(' ');
  if (!query.trim()) throw usageError('Say what to look for.');
  if (options.llm) await passOnModelKey(session);
  const { mode, tags, type, since, until, asOf, now, userModel } = options;
  return { query, mode, tags, type, since, until, asOf, now, includeUserModel: userModel, includeNotes: userModel };
}

/** Restarts an on-demand server if this shell has a model key that it lacks, so that exporting the key is enough. */
export async function passOnModelKey(session: Session): Promise<void> {
  const { client, embedded } = await session.connection();
  if (!embedded?.onDemand || !(process.env.DEEPSEEK_API_KEY || process.env.MEMORY_LLM_URL)) return;
  if ((await client.capabilities({})).features.languageModel.available) return;
  note("Restarting the server with this shell's language model settings.");
  await restartServer(embedded);
}

export function recallCommands(program: Command, session: Session): void {
  recallCommand(program, 'search', 'find memories, best first')
    .option('--limit <n>', 'default: 10', wholeNumber)
    .option('--raw', 'one line for each result')
    .option('--explain', 'show what each stage of the search did')
    .option('--all-projects', 'search every project that you may read')
    .action(
      async (words: string[], options: RecallOptions & { raw?: boolean; explain?: boolean; allProjects?: boolean }) => {
        const input = {
          ...(await recallInput(words, options, session)),
          limit: options.limit,
          explain: options.explain,
        };
        const { client, project } = await session.open();
        const reply = await (options.allProjects ? client.searchProjects(input) : client.search({ project, ...input }));
        session.warnOf(reply.warnings);
        session.print(reply, () =>
          options.raw ? renderRawSearch(reply) : renderSearch(input.query, reply, !!options.allProjects),
        );
      },
    );

  recallCommand(program, 'compress', 'pack the best evidence into a budget, for a prompt')
    .option('--budget <characters>', 'default: 1200', wholeNumber)
    .option('--limit <n>', 'how many memories to consider (default: 25)', wholeNumber)
    .option('--llm', 'let the configured language model condense them')
    .action(async (words: string[], options: RecallOptions & { budget?: number }) => {
      const input = await recallInput(words, options, session);
      const { client, project } = await session.open();
      const pack = await client.packContext({
        project,
        ...input,
        budget: options.budget,
        limit: options.limit,
        llm: options.llm,
      });
      session.warnOf(pack.warnings);
      if (pack.insufficientEvidence) note('The evidence is insufficient, so the pack is empty.');
      session.print(pack, () => plain(pack.text));
    });

  recallCommand(program, 'query', 'answer a question, with citations')
    .option('--llm', 'let the configured language model write the answer')
    .action(async (words: string[], options: RecallOptions) => {
      const input = await recallInput(words, options, session);
      const { client, project } = await session.open();
      const answer = await client.answerQuestion({ project, ...input, llm: options.llm });
      session.warnOf(answer.warnings);
      session.print(answer, () => renderAnswer(answer));
    });
}
