import { Injectable } from '@nestjs/common';
import { FACT_TAG, type Output, type SearchResult } from '#contracts';
import { Database } from '#platform/database/database';
import { versionsAnchoredTo } from '../anchors/anchor-tables.ts';
import { annotationsOf } from '../history/annotations.ts';
import { commitsOfFile, type FileCommit } from '../history/file-commits.ts';
import { currentVersions, toMemory, type VersionRow } from '../memories/version-table.ts';
import { currentName } from '../projects/remotes.ts';
import { SameSubject } from '../subjects/same-subject.ts';
import { retiredAbout, successorsOf } from '../subjects/successors.ts';
import { chooseCommits, type FileQuestion } from './file-choice.ts';
import { notesAbout } from './file-notes.ts';
import { rulesFor } from './file-rules.ts';

const ANCHORED = { read: 30, told: 5 };
/** A command that reads more files than this is a search, and the agent will open the one that matters. */
const MAX_HISTORIES = 3;

/** Finds what is tied to some files: anchored memories, rules, session notes and commits. It needs no model. */
@Injectable()
export class FileRecall {
  constructor(
    private readonly database: Database,
    private readonly subjects: SameSubject,
  ) {}

  async about(asked: FileQuestion): Promise<Output<'suggestForFiles'>> {
    const question = {
      ...asked,
      repository: await currentName(this.database.prepared, asked.projectId, asked.repository),
    };
    const [anchored, successors, rules, notes, commits] = await Promise.all([
      this.anchored(question),
      this.successors(question),
      rulesFor(this.database, question),
      notesAbout(this.database, question),
      this.commits(question),
    ]);
    const ids = commits.flatMap(({ memoryId }) => memoryId ?? []);
    const messages = ids.length > 0 ? await currentVersions(this.database.packed, question.projectId, ids) : [];
    const active = ids.flatMap((id) => messages.find((row) => row.id === id && row.status === 'active') ?? []);
    const rows = [
      ...new Map([...anchored, ...successors, ...rules, ...notes, ...active].map((row) => [row.doc, row])).values(),
    ];
    const annotations = await annotationsOf(this.database.packed, rows);
    const later = await this.subjects.laterThan(rows, {
      projectIds: [question.projectId, ...(question.storeId ? [question.storeId] : [])],
    });
    const resultOf = (row: VersionRow): SearchResult => ({
      ...toMemory(row),
      ...annotations.get(row.doc),
      later: later.get(row.doc)?.map((note) => toMemory(note)),
      score: 1,
      outdatedBy: [],
      contradicts: [],
    });
    return {
      results: rows.map(resultOf),
      silentCommits: commits.flatMap(({ commit, kind, authoredAt, path, ranges, silentSubject: subject }) =>
        subject === null ? [] : { commit, kind, authoredAt, path, ranges, subject },
      ),
    };
  }

  private async anchored({ projectId, paths, repository }: FileQuestion): Promise<VersionRow[]> {
    const rows = await versionsAnchoredTo(this.database.prepared, projectId, {
      paths,
      repository,
      limit: ANCHORED.read,
    });
    // A document's sections, and the facts derived from a file, say nothing that the file does not.
    const isCopy = ({ thread, tags, change }: VersionRow): boolean =>
      (!!thread && paths.includes(thread)) || (tags.includes(FACT_TAG) && ['ingested', 'verified'].includes(change));
    return rows.filter((row) => !isCopy(row)).slice(0, ANCHORED.told);
  }

  /** A memory that replaced one about these files need not be anchored to them itself. */
  private async successors({ projectId, paths }: FileQuestion): Promise<VersionRow[]> {
    const retired = await retiredAbout(this.database.prepared, projectId, paths);
    const found = await successorsOf(this.database.packed, retired, { projectIds: [projectId] });
    const ids = [...new Set(found.map(({ id }) => id))].slice(0, ANCHORED.told);
    return ids.length > 0 ? currentVersions(this.database.packed, projectId, ids) : [];
  }

  private async commits(question: FileQuestion): Promise<FileCommit[]> {
    const { projectId, paths, repository } = question;
    if (paths.length > MAX_HISTORIES) return [];
    const chosen = [];
    for (const path of paths)
      chosen.push(...chooseCommits(await commitsOfFile(this.database.packed, projectId, path, repository), question));
    return [...new Map(chosen.map((commit) => [commit.commit, commit])).values()];
  }
}
