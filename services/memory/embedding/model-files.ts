import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, ProblemError } from '#contracts';
import { writeViaTempFile } from '#contracts/replace-file';
import type { Settings } from '#platform/config';
import { download } from '#platform/download';
import { expandPath } from '#contracts/path-setting';

const DEFAULT = {
  name: 'Xenova/all-MiniLM-L6-v2',
  revision: '751bff37182d3f1213fa05d7196b954e230abad9',
  checksums: {
    'onnx/model_quantized.onnx': 'afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1',
    'tokenizer.json': 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
    'tokenizer_config.json': '9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3',
  } as Record<string, string | undefined>,
};
/** The container image has its model in this read-only folder beside `dist`. */
const SHIPPED = fileURLToPath(new URL('../../models', import.meta.url));
const DEFAULT_WEIGHTS = 'onnx/model_quantized.onnx';
const TOKENIZER_FILES = ['tokenizer_config.json', 'tokenizer.json'];
const HUB_NAME = /^(?<name>\w[\w.-]*\/\w[\w.-]*)(?:@(?<revision>\w[\w.-]*))?$/;

/** Describes where a local model's files are, and downloads those that are missing. */
export interface ModelFiles {
  name: string;
  identity: string;
  isDefault: boolean;
  folder: string;
  weights: string;
  fetch(onProgress: (share: number) => void): Promise<void>;
  /** Deletes a file that could not be loaded if it is provably a damaged download. It returns the next step, for the user. */
  repair(file: string): Promise<string>;
}

export function modelFilesOf(given = DEFAULT.name, weights = DEFAULT_WEIGHTS, settings: Settings): ModelFiles {
  const hub = isAbsolute(given) || existsSync(given) ? undefined : HUB_NAME.exec(given)?.groups;
  if (!hub?.name) return inFolder(resolve(expandPath('MEMORY_EMBEDDING_MODEL', given)), weights);

  const { name, revision = name === DEFAULT.name ? DEFAULT.revision : 'main' } = hub;
  const checksums = revision === DEFAULT.revision ? DEFAULT.checksums : {};
  const isShipped = existsSync(join(SHIPPED, name, revision, weights));
  const folder = resolve(isShipped ? SHIPPED : settings.MEMORY_MODEL_CACHE, name, revision);
  return {
    name,
    identity: checksums[weights] ?? `${name}@${revision}/${weights}`,
    isDefault: name === DEFAULT.name,
    folder,
    weights,
    async fetch(onProgress) {
      for (const file of [...TOKENIZER_FILES, weights].filter((file) => !existsSync(join(folder, file)))) {
        const url = `${settings.HF_ENDPOINT.replace(/\/$/, '')}/${name}/resolve/${revision}/${file}`;
        await fetchFile(url, join(folder, file), checksums[file], (share) =>
          onProgress(file === weights ? Math.min(share, 0.99) : 0),
        );
      }
      onProgress(1);
    },
    async repair(file) {
      if (isShipped) return 'if the file is damaged, pull the image again';
      // Without a checksum, a model that this runtime cannot run would be downloaded again for ever.
      if (!checksums[file]) return 'if the file is damaged, delete it, and it will be downloaded again';
      const path = join(folder, file);
      if (existsSync(path) && sha256Of(await readFile(path)) === checksums[file])
        return 'the file is intact, so check that this machine has memory to spare';
      await rm(path, { force: true });
      return 'the file was damaged, and is being downloaded again';
    },
  };
}

const sha256Of = (content: Buffer): string => createHash('sha256').update(content).digest('hex');

function inFolder(folder: string, weights: string): ModelFiles {
  const missing = [weights, ...TOKENIZER_FILES].find((file) => !existsSync(join(folder, file)));
  if (missing) {
    const advice =
      'Name a model as OWNER/NAME, or a folder with its tokenizer files and the ONNX file that MEMORY_EMBEDDING_FILE names.';
    throw new ProblemError('invalid_input', `MEMORY_EMBEDDING_MODEL: there is no ${join(folder, missing)}. ${advice}`);
  }
  // The identity is the hash of the weights, so that different weights under the same path are noticed.
  const identity = sha256Of(readFileSync(join(folder, weights)));
  return {
    name: folder,
    identity,
    isDefault: identity === DEFAULT.checksums[DEFAULT_WEIGHTS],
    folder,
    weights,
    fetch: () => Promise.resolve(),
    repair: () => Promise.resolve('the file may be truncated or damaged, so replace it and restart the server'),
  };
}

/** Downloads into a draft, so that the file appears complete and checked, or not at all. */
async function fetchFile(
  url: string,
  target: string,
  checksum: string | undefined,
  onProgress: (share: number) => void,
): Promise<void> {
  try {
    await mkdir(dirname(target), { recursive: true });
    await writeViaTempFile(target, async (draft) => {
      const sha256 = await download(url, draft, (received, total) => onProgress(total ? received / total : 0));
      if (checksum && sha256 !== checksum) throw new Error('its checksum is wrong');
    });
  } catch (error) {
    const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
    const { origin, pathname } = new URL(url);
    throw new Error(
      `${origin}${pathname} could not be downloaded (${cause}); without a network, point MEMORY_EMBEDDING_MODEL at a folder`,
      { cause: error },
    );
  }
}
