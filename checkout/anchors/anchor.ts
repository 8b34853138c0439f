import type { Source } from '#contracts';
import { hashOf, type Lines } from './code.ts';
import { bareFingerprint, decode, encode, fingerprintCode, type Fingerprint } from './fingerprint.ts';
import type { Tree } from './trees.ts';

const FOLDER_SAMPLES = 16;

/** A file, a folder or some lines of a file. The path is relative to the repository's root. */
export interface Place extends Partial<Lines> {
  path: string;
}

export interface Anchor extends Place {
  print: Fingerprint;
}

export function placeOf({ path = '', startLine, endLine }: Omit<Source, 'kind'>): Place {
  return startLine ? { path, startLine, endLine: endLine ?? startLine } : { path };
}

export function anchorOf(source: Source): Anchor | null {
  const print = decode(source.fingerprint);
  return print && source.path ? { ...placeOf(source), print } : null;
}

/** Returns undefined if the place does not exist, or its lines are blank. */
export async function fingerprintAt(tree: Tree, { path, startLine, endLine }: Place): Promise<string | undefined> {
  const entry = await tree.entry(path);
  const lines = startLine ? { startLine, endLine: endLine ?? startLine } : undefined;
  if (entry?.code) {
    const print = fingerprintCode(entry.code, path, lines);
    return print ? encode(print) : undefined;
  }
  if (!entry || lines) return undefined;
  if (!entry.isFolder) return encode(bareFingerprint('blob', await entry.blobId()));
  const names = (await tree.paths()).flatMap((file) =>
    file.startsWith(`${path}/`) ? nameHash(file.slice(path.length + 1)) : [],
  );
  // A folder's digest ignores its files' content, so that editing them does not make a memory about the folder stale.
  return encode({ ...bareFingerprint('folder', '0'), samples: names.sort((a, b) => a - b).slice(0, FOLDER_SAMPLES) });
}

export const nameHash = (name: string): number => hashOf(name) >>> 8;
