import type { Config, Settings } from '#platform/config';
import type { Failures } from '#platform/failures';
import { Embedder, type EmbeddingModel } from './embedder.ts';
import { EndpointModel } from './endpoint-model.ts';
import { LocalModel } from './local-model.ts';
import { modelFilesOf } from './model-files.ts';

export function createEmbedder({ settings }: Config, failures: Failures): Embedder {
  const prefixes = {
    query: settings.MEMORY_EMBEDDING_QUERY_PREFIX,
    document: settings.MEMORY_EMBEDDING_DOCUMENT_PREFIX,
  };
  return new Embedder(modelOf(settings), prefixes, failures);
}

function modelOf(settings: Settings): EmbeddingModel | null {
  const { MEMORY_EMBEDDING_MODEL: name, MEMORY_EMBEDDING_URL: url } = settings;
  if (name?.toLowerCase() === 'off') return null;
  if (name && url) return new EndpointModel(name, url, settings.MEMORY_EMBEDDING_API_KEY);
  return new LocalModel(modelFilesOf(settings), settings.MEMORY_EMBEDDING_POOLING, settings.MEMORY_EMBEDDING_WORKERS);
}
