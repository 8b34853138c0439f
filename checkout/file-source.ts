import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Source } from '#contracts';
import { ProblemError } from '#contracts/errors';
import { headOf, rootOf } from './git.ts';
import { remoteOf } from './identity.ts';

/** A path as a source names it: from the root, with forward slashes. Null if it lies outside. */
export function pathFrom(root: string, path: string): string | null {
  const inside = relative(realpathSync(root), realpathSync(path));
  return inside.split(sep)[0] === '..' || isAbsolute(inside) ? null : inside.replaceAll(sep, '/');
}

/** Reads `PATH`, `PATH:LINE` or `PATH:FROM-TO` into a source that holds in every clone. */
export async function fileSource(folder: string, reference: string): Promise<Source> {
  const [, name = reference, from, to = from] = /^(.+):(\d+)(?:-(\d+))?$/s.exec(reference) ?? [];
  const file = resolve(folder, name);
  const refuse = (cause: string): ProblemError => new ProblemError('invalid_input', `--file ${reference}: ${cause}.`);
  if (!existsSync(file)) throw refuse('there is no such file');
  const root = (await rootOf(folder)) ?? folder;
  const path = pathFrom(root, file);
  if (!path) throw refuse(`name a file inside ${root}`);
  const source: Source = {
    kind: 'file',
    path,
    commit: (await headOf(root)) ?? undefined,
    repository: (await remoteOf(root)) ?? undefined,
  };
  if (from === undefined) return source;

  const [startLine, endLine] = [Number(from), Number(to)];
  const lines = statSync(file).isFile() ? readFileSync(file, 'utf8').replace(/\n$/, '').split('\n').length : 0;
  if (startLine < 1 || startLine > endLine || endLine > lines)
    throw refuse(`give a range within its ${lines} lines, as FROM-TO`);
  return { ...source, startLine, endLine };
}
