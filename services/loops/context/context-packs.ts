import { Injectable } from '@nestjs/common';
import { messageOf, type LoopPack } from '#contracts';
import { Database } from '#platform/database/database';
import type { LoopDefinition } from '../catalogue/definition.ts';
import type { Api } from '../projects.ts';
import { Mirrors } from '../repositories/mirrors.ts';
import { Repositories } from '../repositories/repositories.ts';
import { latestPack } from '../runs/run-table.ts';
import { diffOf, fit } from './fit.ts';
import { suggestionsFor } from './suggestions.ts';

const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md', 'CONTRIBUTING.md'];
const TASK_LENGTH = 1000;

@Injectable()
export class ContextPacks {
  constructor(
    private readonly database: Database,
    private readonly repositories: Repositories,
    private readonly mirrors: Mirrors,
  ) {}

  /**
   * Builds a pack from the hooks' suggestions and the search results for the task, and compares it with the pack of the
   * loop's last run.
   */
  async choose(
    api: Api,
    loop: LoopDefinition,
    payload: unknown,
    { projectId, repository: remote }: { projectId: number; repository: string | null },
    { tokenBudget = 4000, limit = 24 } = {},
  ): Promise<LoopPack> {
    const task = (payload === undefined ? loop.description : loop.task(payload)).slice(0, TASK_LENGTH).toWellFormed();
    const found = await api('search', { query: task, limit: 2 * limit });
    const warnings = found.warnings.map(({ message }) => message);
    const repository = await this.repositories.find(projectId, remote);
    const suggested = await suggestionsFor(api, { query: task, repository: repository?.remote });
    let files: { path: string; bytes: number }[] = [];
    try {
      if (repository) files = await (await this.mirrors.current(repository)).mirror.sizesOf(INSTRUCTION_FILES);
    } catch (error) {
      warnings.push(`The repository's instructions are left out: ${messageOf(error)}`);
    }
    const pack = fit({ ...found, suggested }, files, { tokenBudget, limit });
    const onlyRemote = (await this.repositories.find(projectId, null))?.remote;
    const previous = await latestPack(this.database, { projectId, loopId: loop.id, repository: remote }, onlyRemote);
    return {
      task,
      ...pack,
      warnings: [...warnings, ...pack.warnings],
      diff: previous ? diffOf(pack, previous.pack, previous.runId) : null,
    };
  }
}
