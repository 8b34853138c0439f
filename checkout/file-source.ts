import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Source } from '#contracts';
import { parseFileReference } from '#contracts/citation';
import { ProblemError } from '#contracts/errors';
import { describeBytes } from '#contracts/limits';
import { fingerprintAt, placeOf, type Place } from './anchors/anchor.ts';
import { Checkout, TEXT_BYTES } from './anchors/trees.ts';
import { headOf, rootOf } from './git.ts';
import { localRemote, remoteOf } from './identity.ts';

/** Returns the path relative to the root, with forward slashes, or null if it lies outside the root. */
export function pathFrom(root: string, path: string): string | null {
  const inside = relative(realpathSync.native(root), realpathSync.native(path));
  return inside.split(sep)[0] === '..' || isAbsolute(inside) ? null : inside.replaceAll(sep, '/');
}

/** Turns `PATH`, `PATH:LINE` or `PATH:FROM-TO` into an anchor that is valid in every clone. */
export function fileSource(folder: string, reference: string): Promise<Source> {
  const isWholeName = existsSync(resolve(folder, reference));
  return anchoredSource(folder, isWholeName ? { path: reference } : parseFileReference(reference), reference);
}

/** `given.path` is absolute or relative to `folder`. Outside git, `folder` serves as the root. */
export async function anchoredSource(folder: string, given: Place, reference = given.path): Promise<Source> {
  const file = resolve(folder, given.path);
  const refuse = (cause: string): ProblemError =>
    new ProblemError('invalid_input', `Cannot anchor to ${reference}: ${cause}.`);
  if (!existsSync(file)) throw refuse('there is no such file');
  const gitRoot = await rootOf(folder);
  const root = gitRoot ?? folder;
  const path = pathFrom(root, file);
  const checkout = new Checkout(root, !!gitRoot);
  try {
    const entry = path && (await checkout.workingTree.entry(path));
    if (!entry) throw refuse(`name a file inside ${root}`);
    const { startLine, endLine = startLine } = given;
    if (startLine !== undefined) {
      if (!entry.code)
        throw refuse(`only a text file of up to ${describeBytes(TEXT_BYTES)} has lines; name it without them`);
      if (startLine < 1 || startLine > endLine! || endLine! > entry.code.lineCount)
        throw refuse(`give a range within its ${entry.code.lineCount} lines, as FROM-TO`);
    }
    const place = placeOf({ path, startLine, endLine });
    const fingerprint = await fingerprintAt(checkout.workingTree, place);
    if (!fingerprint) throw refuse('those lines are blank');
    const [commit, remote] = await Promise.all([headOf(root), remoteOf(root)]);
    return {
      kind: 'file',
      ...place,
      commit: commit ?? undefined,
      repository: remote ?? localRemote(root),
      fingerprint,
    };
  } finally {
    checkout.close();
  }
}
