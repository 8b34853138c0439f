// Reads Markdown notes: our own export, Claude Code's memory folder, or anybody's.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { glob } from 'tinyglobby';
import { withoutEncodedData } from '#checkout/decoration';
import { frontMatterOf, textField } from '#checkout/front-matter';
import { isPersonal } from '#checkout/instructions';
import { hasCode, messageOf } from '#contracts/errors';
import { describeBytes } from '#contracts/limits';
import { EXPORT_KEY } from '#contracts/own-files';
import { sha256 } from '#contracts/sha256';
import { truncate } from '#contracts/text';
import { entryOf, type Entry } from './entry.ts';

export const NOTE_FILE = /\.(?:md|markdown|mdx)$/i;
const LARGEST_FILE = 2 * 2 ** 20;
const CLAUDE_INDEX = 'MEMORY.md';
/** Matches a line of that index that only links to another note. */
const POINTER = /^[-*] +\[[^\]]*\]\([^()/]+\.md\).*\n?/gm;
/** These front matter keys are read by `foreignNote` itself, and are not passed on as fields. */
const READ_HERE = /^(?:id|name|description|date|created|modified|updated|metadata|originSessionId)$/i;

export async function* readNotes(folder: string): AsyncGenerator<Entry> {
  const files = await glob('**', { cwd: folder, ignore: ['**/node_modules'], followSymbolicLinks: false });
  for (const file of files.sort())
    yield NOTE_FILE.test(file)
      ? readNote(folder, file)
      : { place: file, ignored: [`files such as ${file.replace(/^.*\./, '*.')}`] };
}

export function readNote(folder: string, file: string): Entry {
  try {
    const { fields, text } = parseNote(join(folder, file));
    if (!(EXPORT_KEY in fields)) return foreignNote(folder, file, fields, text);
    return entryOf(file, { ...fields, [EXPORT_KEY]: null, text });
  } catch (error) {
    const isUndecodable = hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA');
    return { place: file, failure: isUndecodable ? 'it is not UTF-8 text; save it as UTF-8' : messageOf(error) };
  }
}

export function parseNote(path: string): { fields: Record<string, unknown>; text: string } {
  if (statSync(path).size > LARGEST_FILE) throw new Error(`it is larger than ${describeBytes(LARGEST_FILE)}`);
  const source = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, '\n');
  if (/^<{7} [^]*^>{7} /m.test(source)) throw new Error('it holds a merge conflict');
  const { fields, body } = frontMatterOf(source);
  return { fields, text: body.replace(/^\n+/, '').trimEnd() };
}

function foreignNote(folder: string, file: string, fields: Record<string, unknown>, body: string): Entry {
  const [path, metadata] = [realpathSync(join(folder, file)), Object(fields.metadata) as Record<string, unknown>];
  const all = { fields: { ...metadata, ...fields } };
  const isClaudes =
    'originSessionId' in all.fields ||
    existsSync(join(folder, CLAUDE_INDEX)) ||
    /[\\/]projects[\\/][^\\/]+[\\/]memory[\\/]/.test(path);
  const prose = withoutEncodedData(file === CLAUDE_INDEX ? body.replace(POINTER, '') : body).trim();
  const description = textField(all, 'description');
  const text = description && !prose.includes(description) ? `${description}\n\n${prose}`.trim() : prose;
  if (!text.replace(/^#.*/gm, '').trim() && (file === CLAUDE_INDEX || !text))
    return { place: file, ignored: file === CLAUDE_INDEX ? [] : ['empty notes'] };
  const updatedAt = statSync(path).mtime.toISOString();
  // The key comes from the path, so that a note stays one memory when it is edited and imported again.
  const key = sha256(path).slice(0, 16);
  const title =
    textField(all, 'title') ??
    textField(all, 'name') ??
    /^# +(.+)/.exec(prose)?.[1] ??
    basename(file).replace(NOTE_FILE, '');
  const entry = entryOf(file, {
    ...Object.fromEntries(
      Object.entries(fields)
        .filter(([name]) => !READ_HERE.test(name) && !/^(?:title|summary|text)$/i.test(name))
        // The key is renamed so that it is ignored, since another tool's "status: draft" is not a memory's status.
        .map(([name, value]) => [/^status$/i.test(name) ? `${name} (of a note)` : name, value]),
    ),
    ...{
      id: `n_${key}`,
      externalId: `note:${key}`,
      text,
      summary: truncate(textField(all, 'summary') ?? title, 400),
      updatedAt,
    },
    ...(!('type' in fields) && { type: textField(all, 'type') ?? '' }),
    createdAt:
      ['date', 'created', 'modified', 'updated'].map((name) => textField(all, name)).find(Boolean) ?? updatedAt,
  });
  return { ...entry, isPrivate: isClaudes || isPersonal(file) };
}
