import { once } from 'node:events';
import { cpSync, createReadStream, existsSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readSettings } from '#platform/config';
import { Embedder } from '../../services/memory/embedding/embedder.ts';
import { LocalModel } from '../../services/memory/embedding/local-model.ts';
import { ModelChild } from '../../services/memory/embedding/model-child.ts';
import { modelFilesOf } from '../../services/memory/embedding/model-files.ts';
import { eventually, scratchFolder } from '../support/processes.js';

ModelChild.program = pathToFileURL(process.env.TEST_MODEL_PROCESS);

const WEIGHTS = 'onnx/model_quantized.onnx';
const settings = readSettings(process.env);
const original = modelFilesOf(undefined, undefined, settings);
const hub = createServer(({ url }, response) =>
  createReadStream(join(original.folder, url.replace(/.*\/resolve\/[^/]+\//, ''))).pipe(response),
);
let embedder;

beforeAll(async () => {
  await original.fetch(() => undefined);
  await once(hub.listen(0, '127.0.0.1'), 'listening');
});
afterEach(() => embedder?.close());
afterAll(() => hub.close().closeAllConnections());

function copyModelTo(folder, truncatedFile) {
  cpSync(original.folder, folder, { recursive: true, dereference: true });
  if (truncatedFile) truncateSync(join(folder, truncatedFile), 1000);
  return folder;
}

/** Returns the files of a model that lies in a scratch cache, as if it had been downloaded from the test's hub. */
function downloaded(name, truncatedFile) {
  const files = modelFilesOf(name, undefined, {
    ...settings,
    MEMORY_MODEL_CACHE: scratchFolder('cache'),
    HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}`,
  });
  copyModelTo(files.folder, truncatedFile);
  return files;
}

/** Opens the model, and returns the message of its first failure. */
function firstFailureOf(files) {
  return new Promise((resolve) => {
    embedder = new Embedder(new LocalModel(files, 'mean', 0), { report: ({ message }) => resolve(message) });
  });
}

test.each([WEIGHTS, 'tokenizer.json'])(
  "a truncated %s in the user's folder is named, with what to do",
  async (file) => {
    const folder = copyModelTo(scratchFolder('model'), file);
    const message = await firstFailureOf(modelFilesOf(folder, undefined, settings));
    expect(message).toContain(`${join(folder, file)} cannot be loaded`);
    expect(message).toContain('replace it and restart the server');
  },
);

test('a truncated download of the default model is downloaded again', async () => {
  expect(await firstFailureOf(downloaded(undefined, WEIGHTS))).toContain('is being downloaded again');
  await eventually(() => embedder.status().state === 'ready');
});

test('a truncated download with no known checksum is left for the user to delete', async () => {
  const files = downloaded('acme/model', WEIGHTS);
  expect(await firstFailureOf(files)).toContain('delete it, and it will be downloaded again');
  expect(existsSync(join(files.folder, WEIGHTS))).toBe(true);
});

test('an intact download is not deleted when it fails to load', async () => {
  const files = downloaded();
  expect(await files.repair(WEIGHTS)).toContain('intact');
  expect(existsSync(join(files.folder, WEIGHTS))).toBe(true);
});
