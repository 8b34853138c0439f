import { lstat, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { MemoryInput, Source } from '#contracts';
import { describeBytes, LIMITS } from '#contracts/limits';
import { EXPORT_KEY, withoutOwnBlock } from '#contracts/own-files';
import { sha256 } from '#contracts/sha256';
import { truncate, collapseWhitespace } from '#contracts/text';
import { RECORD_KEY } from '#contracts/vocabulary';
import { Code } from './anchors/code.ts';
import { encode, fingerprintCode } from './anchors/fingerprint.ts';
import { decisionRecordOf, type DecisionRecord } from './decisions/record.ts';
import { isAmongRecords } from './decisions/references.ts';
import { withoutEncodedData } from './decoration.ts';
import { frontMatterOf, textField, type FrontMatter } from './front-matter.ts';
import { globsOf, isAgentRules, isInstructions } from './instructions.ts';
import { rulesOf } from './rules.ts';
import { outlineOf, sectionsOf, type Outline } from './sections.ts';

const DOCUMENT_BYTES = 2 * 2 ** 20;
const LABEL_LENGTH = 400;
/** A rule's summary quotes this much of its text, to tell it from the other rules under the same heading. */
const RULE_LABEL = 80;

export interface Repository {
  root: string;
  remote: string;
  isGit: boolean;
  head?: string;
}

/** A part of a document that becomes one memory. `key` is the end of its externalId. */
interface Part {
  key: string;
  summary: string;
  text: string;
  startLine: number;
  endLine: number;
}

/** The file is skipped, and the message says why. */
export class NotADocumentError extends Error {}

/** Returns the prefix of the externalIds of all sections under this path. */
export function documentKey({ remote }: Repository, path: string): string {
  return `doc:${remote}:${path}`;
}

/**
 * Returns one memory for each section, or one for a whole decision record. Throws if the file cannot be read as text.
 */
export async function readDocument(repository: Repository, path: string): Promise<MemoryInput[]> {
  const file = join(repository.root, path);
  const stats = await lstat(file).catch(() => null);
  // A link may lead out of the repository, and usually leads to a file that is read anyway.
  if (stats?.isSymbolicLink()) throw new NotADocumentError('a symbolic link');
  if (!stats?.isFile()) return [];
  if (stats.size > DOCUMENT_BYTES) throw new Error(`larger than ${describeBytes(DOCUMENT_BYTES)}`);
  return documentMemories(repository, path, new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file)));
}

export async function documentMemories(repository: Repository, path: string, source: string): Promise<MemoryInput[]> {
  const prose = withoutOwnBlock(withoutEncodedData(source.replace(/\r\n?/g, '\n')));
  const matter = frontMatterOf(prose);
  if (EXPORT_KEY in matter.fields) throw new NotADocumentError('part of an export, which "memory import" reads');
  if (/\.txt$/i.test(path) && !isProse(prose)) throw new NotADocumentError('not prose');
  const outline = await outlineOf(path, matter.body);
  const globs = isAgentRules(path) ? globsOf(path, matter.fields) : [];
  const record = isInstructions(path)
    ? undefined
    : decisionRecordOf(prose, { path, remote: repository.remote }, outline.blocks);
  const [type, tag] = isInstructions(path)
    ? ['convention', 'instructions']
    : record || isAmongRecords(path)
      ? ['decision', 'adr']
      : ['documentation', 'docs'];
  const code = new Code(source);
  const parts =
    (record && wholeRecord(record, prose, textField(matter, 'description'))) ?? sectionParts(path, outline, matter);
  return parts.map(({ key, summary, text, startLine, endLine }) => {
    const print = fingerprintCode(code, path, { startLine, endLine });
    return {
      text,
      summary,
      type,
      tags: [tag],
      thread: path.slice(-LABEL_LENGTH),
      externalId: documentKey(repository, path) + key,
      occurredAt: record?.date && `${record.date}T00:00:00.000Z`,
      sources: [
        {
          kind: 'file',
          path,
          startLine,
          endLine,
          repository: repository.remote,
          commit: repository.head,
          fingerprint: print ? encode(print) : undefined,
          ...(globs.length > 0 && { globs }),
          ...(record && decisionFields(record)),
        },
      ],
    };
  });
}

/**
 * Returns undefined if the record is too long for one memory. It is then split, and each section carries its status.
 */
function wholeRecord(
  { title, status, startLine, endLine }: DecisionRecord,
  source: string,
  description?: string,
): Part[] | undefined {
  const lines = source.split('\n').slice(startLine - 1, endLine);
  const text = [...lines, ...(description ? ['', description] : [])].join('\n');
  const summary = truncate(title, LABEL_LENGTH) + (status ? ` (${status})` : '');
  return Buffer.byteLength(text) > LIMITS.memoryBytes
    ? undefined
    : [{ key: RECORD_KEY, summary, text, startLine, endLine }];
}

function decisionFields({ status, supersedes, supersededBy }: DecisionRecord): Partial<Source> {
  const unlessEmpty = (references: string[]) =>
    references.length > 0 ? references.slice(0, LIMITS.successions) : undefined;
  return { decisionStatus: status, supersedes: unlessEmpty(supersedes), supersededBy: unlessEmpty(supersededBy) };
}

function sectionParts(path: string, outline: Outline, matter: FrontMatter): Part[] {
  const [title, description] = [textField(matter, 'title'), textField(matter, 'description')];
  const sections = isAgentRules(path) ? rulesOf(outline) : sectionsOf(outline);
  if (description && sections.length === 0)
    sections.push({ headings: [], text: description, startLine: 1, endLine: matter.lines });
  else if (description && !isAgentRules(path) && !sections[0]!.text.includes(description))
    sections[0]!.text = `${description}\n\n${sections[0]!.text}`;
  const trails = sections.map(({ headings }) => headings.join(' › ').slice(0, LABEL_LENGTH));
  // A rules file's description says when its rules apply, so it goes into each rule's summary for search to find.
  const subject = isAgentRules(path) ? description : undefined;
  return sections.map(({ text, startLine, endLine }, index) => {
    const trail = trails[index]!;
    // Sections under a repeated heading are told apart by their text, since positions shift when one is removed.
    const isRepeated = trails.indexOf(trail) !== trails.lastIndexOf(trail);
    // The key uses the heading and not the line, so that a section stays the same memory after an edit above it.
    const key = `#${trail}#${isRepeated ? sha256(text).slice(0, 12) : ''}`;
    const rule =
      isAgentRules(path) &&
      !text.startsWith('#') &&
      truncate(text.replace(`${sections[index]!.headings.at(-1)}: `, ''), RULE_LABEL);
    const summary = [subject, trail, rule].filter(Boolean).join(' › ') || title;
    return {
      key,
      summary: summary ? truncate(collapseWhitespace(summary), LABEL_LENGTH) : path.slice(-LABEL_LENGTH),
      text,
      startLine,
      endLine,
    };
  });
}

/** A `.txt` file is often a log or a word list, which would only add noise. */
function isProse(text: string): boolean {
  const lines = text.split('\n').filter((line) => /[\p{L}\p{N}]/u.test(line));
  const isSentence = (line: string): boolean =>
    (line.match(/[\p{L}\p{M} ]/gu)?.length ?? 0) >= 0.8 * line.length && /\S+ \S+ \S|\p{Lo}{5}/u.test(line);
  return lines.filter(isSentence).length >= lines.length / 3;
}
