import { posix } from 'node:path';
import { endingsOf } from '#checkout/names';
import type { Database } from '#platform/database/database';
import { pathsNamed, pointsToOneFile } from '../history/file-commits.ts';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { analyse, coverage, termsOf } from '../text/analyse.ts';
import { chooseNotes, RELEVANT_NOTE, type FileQuestion, type TiedNote } from './file-choice.ts';

const MAX_TIED = 200;
const MAX_DESCRIBING = 10;

type FoundNote = TiedNote & { doc: number };

/** Returns the session notes to tell with some files. The latest comes first, since it wins if two disagree. */
export async function notesAbout(database: Database, question: FileQuestion): Promise<VersionRow[]> {
  const holders = [question.projectId, question.storeId ?? question.projectId];
  const [tied, describing] = await Promise.all([
    tiedNotes(database, holders, question),
    describingNotes(database, holders, question),
  ]);
  const notes = [...tied, ...describing.filter(({ doc }) => !tied.some((note) => note.doc === doc))];
  const docs = chooseNotes(notes, question).map(({ doc }) => doc);
  const rows = await versionsByDoc(database.packed, docs);
  return rows.sort((a, b) => Date.parse(b.occurredAt) - Date.parse(a.occurredAt) || b.doc - a.doc);
}

/** Returns the notes whose sessions edited the files, or named them or one of their symbols, newest first. */
async function tiedNotes(database: Database, holders: number[], question: FileQuestion): Promise<FoundNote[]> {
  const { projectId, paths, symbols } = question;
  const names = [...paths.flatMap(endingsOf), ...symbols];
  // The inner query must match the expression of the index on `edited` and `named`, and can use no other index.
  const tied = await database.packed.query<{ doc: number; id: string; edited: string[]; named: string[] }>(
    `SELECT doc, id, ARRAY(SELECT jsonb_path_query(sources, '$[*].edited[*]') #>> '{}') AS edited,
         ARRAY(SELECT jsonb_path_query(sources, '$[*].named[*]') #>> '{}') AS named
       FROM (SELECT doc, id, project_id, occurred_at, sources FROM memory.versions
             WHERE replaced_at IS NULL AND status = 'active' AND sources @? '$[*].session'
               AND (jsonb_path_query_array(sources, '$[*].edited[*]') || jsonb_path_query_array(sources, '$[*].named[*]')) ?| $2 OFFSET 0) AS v
       WHERE project_id = ANY ($1) ORDER BY occurred_at DESC, doc DESC LIMIT ${MAX_TIED}`,
    [holders, names],
  );
  if (tied.length === 0) return [];
  const matched = names.filter((name) => !paths.includes(name) && tied.some(({ named }) => named.includes(name)));
  const pathsByName = await pathsNamed(database, projectId, matched);
  const isSure = (name: string): boolean =>
    paths.includes(name) || (matched.includes(name) && pointsToOneFile(pathsByName.get(name)));
  return tied.flatMap(({ doc, id, edited, named }): FoundNote | [] => {
    if (edited.some((path) => paths.includes(path))) return { doc, id, tie: 'edited' };
    if (!named.some((name) => names.includes(name))) return [];
    return { doc, id, tie: named.some(isSure) ? 'named' : 'ambiguous' };
  });
}

/**
 * People say "the retry policy" for `retry_policy.py`. Such words tie a note to a file only if the note is relevant to
 * the prompt too.
 */
async function describingNotes(database: Database, holders: number[], question: FileQuestion): Promise<FoundNote[]> {
  const { related = [], paths, symbols } = question;
  const ids = [...related].filter(([, relevance]) => relevance > RELEVANT_NOTE).map(([id]) => id);
  if (ids.length === 0) return [];
  const rows = await database.packed.query<{ doc: number; id: string; text: string }>(
    `SELECT doc, id, text FROM unnest($1::integer[]) AS holder (project), unnest($2::text[]) AS asked (wanted),
       LATERAL (SELECT * FROM memory.versions WHERE project_id = holder.project AND id = asked.wanted OFFSET 0) AS v
     WHERE replaced_at IS NULL AND status = 'active' AND sources @? '$[*].session' LIMIT ${MAX_DESCRIBING}`,
    [[...new Set(holders)], ids],
  );
  const names = rows.length > 0 ? [...paths.map((path) => posix.parse(path).name), ...symbols].map(analyse) : [];
  return rows.flatMap(({ doc, id, text }) => {
    const terms = new Set(termsOf(text));
    return names.some((name) => name.length > 0 && coverage(name, terms) === 1) ? { doc, id, tie: 'ambiguous' } : [];
  });
}
