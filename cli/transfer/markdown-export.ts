import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { ExportedMemory } from '#contracts';
import { EXPORT_KEY } from '#contracts/own-files';
import { replaceFile } from '#contracts/replace-file';
import { sha256 } from '#contracts/sha256';
import { usageError } from '../exit-codes.ts';
import { editableFields } from './editable.ts';
import { NOTE_FILE, parseNote } from './markdown-notes.ts';

const NAME_LENGTH = 50;

interface EarlierFile {
  name: string;
  digest: unknown;
  /** This is set if a person has changed the file since it was exported. */
  edit?: { text: string; tags: unknown; updatedAt: string };
}

/**
 * Writes one file for each memory. It changes only files that an export wrote, and never one with an edit that was not
 * imported.
 */
export class MarkdownFolder {
  /** The files that were not overwritten, because a person has edited them. */
  readonly edited: string[] = [];
  private readonly earlier = new Map<string, EarlierFile>();
  private readonly names: Set<string>;

  constructor(private readonly folder: string) {
    if (statSync(folder, { throwIfNoEntry: false })?.isFile())
      throw usageError(`${folder} is a file. Name a folder for --format markdown.`);
    mkdirSync(folder, { recursive: true });
    this.names = new Set(readdirSync(folder));
    for (const name of this.names) if (NOTE_FILE.test(name)) this.notice(name);
  }

  write(memory: ExportedMemory): void {
    const fields = editableFields(memory);
    const text = memory.text.replace(/\r\n?/g, '\n').replace(/^\n+/, '').trimEnd();
    const digest = digestOf(fields, text);
    const earlier = this.earlier.get(memory.id);
    this.earlier.delete(memory.id);
    if (earlier?.edit && !wasImported(earlier.edit, memory)) return void this.edited.push(earlier.name);
    if (earlier?.digest === digest && !earlier.edit) return;
    // A file keeps its first name, so that git shows a change as an edit and not as a new file.
    const name = earlier?.name ?? nameOf(memory);
    if (!earlier && this.names.has(name)) return void this.edited.push(name);
    const matter = stringify({ ...fields, [EXPORT_KEY]: digest }, { lineWidth: 0 });
    replaceFile(join(this.folder, name), `---\n${matter}---\n\n${text}\n`, undefined, { flush: false });
  }

  /** Removes the files of memories that are not in this export, and returns their number. */
  removeOthers(): number {
    const others = [...this.earlier.values()];
    for (const { name, edit } of others) {
      if (edit) this.edited.push(name);
      else rmSync(join(this.folder, name));
    }
    return others.filter(({ edit }) => !edit).length;
  }

  private notice(name: string): void {
    try {
      const {
        fields: { [EXPORT_KEY]: digest, ...fields },
        text,
      } = parseNote(join(this.folder, name));
      if (digest === undefined) return;
      const edit =
        digest === digestOf(fields, text)
          ? undefined
          : { text, tags: fields.tags, updatedAt: String(fields.updatedAt) };
      this.earlier.set(String(fields.id), { name, digest, edit });
    } catch {
      // An unreadable file is not ours, or is in the middle of a merge, so it is left alone.
    }
  }
}

function digestOf(fields: Record<string, unknown>, text: string): string {
  const sorted = Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1));
  // The digest starts with a letter, so that YAML never reads it as a number.
  return `v${sha256(JSON.stringify([sorted, text])).slice(0, 12)}`;
}

function wasImported({ text, tags, updatedAt }: NonNullable<EarlierFile['edit']>, memory: ExportedMemory): boolean {
  const labelsOf = (value: unknown): string => String(value).toLowerCase().replaceAll(' ', '');
  return [...memory.history, memory].some(
    (version) =>
      version.updatedAt > updatedAt && version.text.trim() === text.trim() && labelsOf(version.tags) === labelsOf(tags),
  );
}

function nameOf({ id, summary }: ExportedMemory): string {
  const words = summary.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const slug = [...words.join('-')].slice(0, NAME_LENGTH).join('').replace(/-$/, '');
  return `${slug || 'memory'}-${/^[a-z\d_]{1,40}$/.test(id) ? id : sha256(id).slice(0, 12)}.md`;
}
