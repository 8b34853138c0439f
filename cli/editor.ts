import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { usageError } from './exit-codes.ts';
import { note } from './render/notes.ts';

/** Opens the text in the user's editor and hands the result to `save`. If that fails, the draft is kept. */
export async function editText<Result>(text: string, save: (edited: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'memory-edit-'));
  const draft = join(folder, 'memory.md');
  writeFileSync(draft, `${text}\n`, { mode: 0o600 });
  // The editor runs through a shell, because the setting may hold options, as "code --wait" does.
  const editor = process.env.VISUAL || process.env.EDITOR || (process.platform === 'win32' ? 'notepad' : 'vi');
  const { execaSync } = await import('execa');
  // The call blocks, so that the prompt and the TUI do not read the editor's keys.
  const { failed } = execaSync(`${editor} memory.md`, { cwd: folder, shell: true, stdio: 'inherit', reject: false });
  try {
    if (failed)
      throw usageError(`The editor (${editor}) failed, so nothing was changed. Set EDITOR, or give the new text.`);
    const result = await save(new TextDecoder().decode(readFileSync(draft)).replace(/\r?\n$/, ''));
    rmSync(folder, { recursive: true });
    return result;
  } catch (error) {
    note(`Your draft is in ${draft}`);
    throw error;
  }
}
