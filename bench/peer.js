import { fork } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { mustRun, ROOT, scratchFolder } from '../test/support/processes.js';
import { query } from '../test/support/stores.js';

/** mem0 is installed separately, so that it is no part of this product's own install. */
const FOLDER = join(tmpdir(), 'team-memory-bench-peer');
const PACKAGES = ['mem0ai@3.3.1', 'pg@8', 'better-sqlite3@12'];

/** mem0 uses the product's own model process, so that both sides embed alike. */
function startEmbedder() {
  const cache = process.env.MEMORY_MODEL_CACHE ?? join(envPaths('team-memory', { suffix: '' }).cache, 'models');
  const model = join(cache, 'Xenova/all-MiniLM-L6-v2');
  const child = fork(
    join(ROOT, 'dist/server/model-process.js'),
    [join(model, readdirSync(model)[0]), 'onnx/model_quantized.onnx', 'mean'],
    { serialization: 'advanced' },
  );
  const waiting = new Map();
  let lastId = 0;
  child.on('message', ({ id, vectors }) => waiting.get(id)(vectors.map((vector) => Array.from(vector))));
  const embedDocuments = (texts) =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      child.send({ id: lastId, texts, urgent: false });
    });
  return {
    model: { embedDocuments, embedQuery: async (text) => (await embedDocuments([text]))[0] },
    stop: () => child.kill(),
  };
}

async function pgvectorStore(databaseUrl) {
  await query(databaseUrl, 'CREATE EXTENSION IF NOT EXISTS vector');
  const { hostname: host, port, username: user, pathname } = new URL(databaseUrl);
  const connection = { host, port: Number(port), user, password: 'unused', dbname: pathname.slice(1) };
  return { provider: 'pgvector', config: { ...connection, dimension: 384, embeddingModelDims: 384 } };
}

const defaultStore = () => ({
  provider: 'memory',
  config: { dimension: 384, dbPath: join(process.env.MEM0_DIR, 'vectors.db') },
});

/** Runs mem0 in this process, storing texts as they are: on Postgres with pgvector, or without a URL in its own SQLite file. */
export async function startPeer(databaseUrl) {
  if (!existsSync(join(FOLDER, 'node_modules/mem0ai'))) {
    console.error('Installing mem0 (once)…');
    mkdirSync(FOLDER, { recursive: true });
    await mustRun('npm', ['install', '--prefix', FOLDER, '--legacy-peer-deps', ...PACKAGES]);
  }
  Object.assign(process.env, { MEM0_TELEMETRY: 'false', MEM0_DIR: scratchFolder('mem0') });
  const { Memory } = createRequire(join(FOLDER, 'index.js'))('mem0ai/oss');
  const vectorStore = databaseUrl ? await pgvectorStore(databaseUrl) : defaultStore();
  const embedder = startEmbedder();
  const memory = new Memory({
    embedder: { provider: 'langchain', config: { model: embedder.model, embeddingDims: 384 } },
    vectorStore,
    // It insists on a language model, which `infer: false` never calls.
    llm: { provider: 'openai', config: { apiKey: 'unused', baseURL: 'http://127.0.0.1:9' } },
    disableHistory: true,
  });
  return {
    async load(texts, userId = 'bench') {
      for (let start = 0; start < texts.length; start += 100) {
        await memory.add(
          texts.slice(start, start + 100).map((content) => ({ role: 'user', content })),
          { userId, infer: false },
        );
      }
    },
    async search(text, userId = 'bench') {
      const { results } = await memory.search(text, { filters: { user_id: userId }, topK: 10 });
      return results;
    },
    async stop() {
      embedder.stop();
      // It has no close of its own, and holds a connection for each of two stores.
      await Promise.all([memory.vectorStore, memory._entityStore].map((store) => store?.close?.()));
    },
  };
}
