import { Controller } from '@nestjs/common';
import { isCompound, namedIn } from '#checkout/names';
import { commitOf, type Input, type Output, type ProjectContext, type SearchResult } from '#contracts';
import { wrongLast } from '#contracts/marks';
import { redactSecrets } from '#contracts/secrets';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { pathsNamed, pointsToOneFile, type FileCommit } from '../history/file-commits.ts';
import { NoteStores, type NoteStore } from '../notes/note-stores.ts';
import { SessionTask } from '../notes/session-task.entity.ts';
import { Projects } from '../projects/projects.ts';
import { distinctEvidence } from '../recall/selection.ts';
import { Search } from '../search/search.ts';
import { UnansweredPrompts } from '../usage/unanswered-prompts.ts';
import type { FileQuestion } from './file-choice.ts';
import { FileRecall } from './file-recall.ts';

const CONSIDERED = 10;
const MIN_SHARE_OF_BEST = 0.5;
const MAX_NAMES = 20;
const MAX_NAMED_FILES = 3;

/** Chooses what an agent is told without asking, at a prompt and when it reads a file. */
@Controller()
export class SuggestionsController {
  constructor(
    private readonly database: Database,
    private readonly files: FileRecall,
    private readonly notes: NoteStores,
    private readonly projects: Projects,
    private readonly search: Search,
    private readonly unanswered: UnansweredPrompts,
  ) {}

  @Handles('suggestMemories')
  async forPrompt(input: Input<'suggestMemories'>, context: ProjectContext): Promise<Output<'suggestMemories'>> {
    const { limit, repository, agentSessionId, promptOf } = input;
    const query = redactSecrets(input.query).text;
    const projectId = context.project.id;
    const [userModel, store] = await Promise.all([this.projects.userModelIds(context.caller), this.notes.own(context)]);
    const projectIds = [...new Set([projectId, ...userModel, ...(store ? [store.id] : [])])];
    const { related, ...reply } = await this.search.unasked(query, projectIds, CONSIDERED);

    const found = distinctEvidence(reply.results, MIN_SHARE_OF_BEST);
    const tied = await this.tiedToNames(query, { projectId, storeId: store?.id, repository, related });
    const all = [...found, ...tied].filter(
      ({ id }, index, results) => results.findIndex((it) => it.id === id) === index,
    );
    // A commit's message only says what was done once, so what people said comes before it.
    const ordered = [...all.filter((result) => !commitOf(result)), ...all.filter(commitOf)];
    const results = (await this.withoutOwn(wrongLast(ordered), store, agentSessionId)).slice(0, limit);
    // A prompt such as "yes, go on" says too little to miss anything.
    if (promptOf && related && results.length === 0) this.unanswered.keep(query, promptOf, context);
    return { results, related: related ? Object.fromEntries(related) : null };
  }

  @Handles('suggestForFiles')
  async forFiles(
    { related, agentSessionId, ...input }: Input<'suggestForFiles'>,
    context: ProjectContext,
  ): Promise<Output<'suggestForFiles'>> {
    const store = await this.notes.own(context);
    const { results, silentCommits } = await this.files.about({
      ...input,
      projectId: context.project.id,
      storeId: store?.id,
      related: related && new Map(Object.entries(related)),
    });
    return { results: await this.withoutOwn(wrongLast(results), store, agentSessionId), silentCommits };
  }

  /**
   * Returns what is tied to the files that a prompt names, and the commits that changed the identifiers that it names.
   */
  private async tiedToNames(
    query: string,
    about: Omit<FileQuestion, 'paths' | 'symbols' | 'focus'>,
  ): Promise<SearchResult[]> {
    const named = namedIn(query);
    const [files, focus] = [named.files.slice(0, MAX_NAMES), named.symbols.filter(isCompound).slice(0, MAX_NAMES)];
    const known = await pathsNamed(this.database, about.projectId, [...files, ...focus]);
    const pathsOf = (name: string): string[] => (pointsToOneFile(known.get(name)) ? known.get(name)! : []);
    const paths = [...new Set(files.flatMap((file) => (known.get(file)?.length ? pathsOf(file) : file)))];
    const defining = [...new Set(focus.flatMap(pathsOf))].filter((path) => !paths.includes(path));
    const tiedTo = async (path: string, accepts: FileQuestion['accepts']): Promise<SearchResult[]> =>
      (await this.files.about({ ...about, paths: [path], symbols: [], focus, accepts })).results;
    // The rest of a file's history waits until the agent reads it.
    const explains = ({ hasBody, kind }: FileCommit): boolean => hasBody || kind === 'revert';
    const explainsFocus = (commit: FileCommit): boolean =>
      explains(commit) && commit.symbols.some((name) => focus.includes(name));
    const results = [];
    for (const path of paths.slice(0, MAX_NAMED_FILES)) results.push(...(await tiedTo(path, explains)));
    for (const path of defining.slice(0, MAX_NAMED_FILES))
      results.push(...(await tiedTo(path, explainsFocus)).filter(commitOf));
    return results;
  }

  /** Leaves out a session's own notes, since the agent still has their content after a pause. */
  private async withoutOwn(
    results: SearchResult[],
    store?: NoteStore,
    agentSessionId?: string,
  ): Promise<SearchResult[]> {
    if (!store || !agentSessionId || !results.some((result) => result.private)) return results;
    const own = await this.database.repository(SessionTask).findBy({ storeId: store.id, agentSessionId });
    return results.filter(({ id }) => !own.some(({ noteId }) => noteId === id));
  }
}
