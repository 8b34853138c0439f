import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { messageOf } from '#contracts/errors';

export interface ModelRequest {
  id: number;
  texts: string[];
  /** An urgent request is served before the next text of any other request. */
  urgent: boolean;
}

/**
 * `isRefusal` says that the model has loaded, and failed on one of these texts. `unreadableFile` names the file that kept it
 * from loading.
 */
export type ModelReply =
  { id: number; vectors: Float32Array[] } | { id: number; error: string; isRefusal?: boolean; unreadableFile?: string };

const MAX_TOKENS = 256;

const [folder = '', weights = '', pooling] = process.argv.slice(2);
const queue: (ModelRequest & { vectors: Float32Array[] })[] = [];
const reply = (message: ModelReply): void => void process.send?.(message);

let unreadableFile: string | undefined;

/** Records which file failed, since the parsers' own errors do not name it. */
async function loadFile<Loaded>(file: string, load: (path: string) => Promise<Loaded>): Promise<Loaded> {
  try {
    return await load(join(folder, file));
  } catch (error) {
    unreadableFile = file;
    throw error;
  }
}

async function loadModel(): Promise<(text: string) => Promise<Float32Array>> {
  const { InferenceSession, Tensor } = (await import('onnxruntime-node')).default;
  const readJson = (file: string): Promise<object> =>
    loadFile(file, async (path) => JSON.parse(await readFile(path, 'utf8')) as object);
  const tokenizer = new Tokenizer(await readJson('tokenizer.json'), await readJson('tokenizer_config.json'));
  // One thread leaves the other cores to searches and to the user's own work.
  const session = await loadFile(weights, (path) =>
    InferenceSession.create(path, { intraOpNumThreads: 1, interOpNumThreads: 1 }),
  );

  return async (text) => {
    const { ids } = tokenizer.encode(text);
    // A long text is cut in front of its last token, since the model needs that end marker.
    ids.splice(MAX_TOKENS - 1, Math.max(0, ids.length - MAX_TOKENS));
    const inputs: Record<string, number[]> = { input_ids: ids, attention_mask: ids.map(() => 1) };
    const tensorOf = (name: string) =>
      new Tensor('int64', BigInt64Array.from(inputs[name] ?? ids.map(() => 0), BigInt), [1, ids.length]);
    const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, tensorOf(name)])));
    const { data, dims } = outputs[session.outputNames[0]!]!;
    return pool(data as Float32Array, dims.at(-1)!);
  };
}

/** Pools by summing, which equals the mean once the vector is scaled to unit length. */
function pool(tokenVectors: Float32Array, size: number): Float32Array {
  const pooled = tokenVectors.slice(0, size);
  if (pooling === 'cls') return pooled;
  for (let index = size; index < tokenVectors.length; index++) pooled[index % size]! += tokenVectors[index]!;
  return pooled;
}

const model = loadModel();
// A failure to load is reported in the reply to the first request.
model.catch(() => undefined);

/** Embeds one text at a time. That is as fast as padded batches, and a query never waits for more than one passage. */
async function work(): Promise<void> {
  while (queue.length > 0) {
    const request = queue.find(({ urgent }) => urgent) ?? queue[0]!;
    const { id, texts, vectors } = request;
    let outcome: ModelReply | undefined;
    let embed;
    try {
      embed = await model;
      vectors.push(await embed(texts[vectors.length] ?? ''));
      if (vectors.length >= texts.length) outcome = { id, vectors };
    } catch (error) {
      outcome = { id, error: messageOf(error), isRefusal: !!embed, unreadableFile };
    }
    if (outcome) reply(outcome);
    await new Promise(setImmediate);
    if (outcome) queue.splice(queue.indexOf(request), 1);
  }
}

process.on('message', (request: ModelRequest) => {
  if (queue.push({ ...request, vectors: [] }) === 1) void work();
});
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole process group; the server ends this process when it is ready to.
process.on('SIGINT', () => undefined);
