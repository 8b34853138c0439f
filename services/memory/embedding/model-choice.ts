import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { messageOf } from '#contracts';
import type { Settings } from '#platform/config';
import type { EmbeddingModel } from './embedder.ts';
import { EndpointModel } from './endpoint-model.ts';
import { LocalModel } from './local-model.ts';
import { modelFilesOf } from './model-files.ts';

/** A choice holds all that is needed to run the same model again. It is stored, so it holds no API key. */
export const ModelChoice = z.object({
  model: z.string().optional(),
  /** This is the host of the endpoint that serves the model. A local model has none. */
  host: z.string().optional(),
  file: z.string().optional(),
  pooling: z.string(),
  queryPrefix: z.string(),
  documentPrefix: z.string(),
  minSimilarity: z.number(),
});
export type ModelChoice = z.infer<typeof ModelChoice>;

export interface ChosenModel {
  /** This differs whenever two choices' vectors cannot be compared. */
  identity: string;
  name: string;
  choice: ModelChoice;
}

const MOVE_ON = 'move to another model with "memory embeddings reindex --model"';

export const isModelOff = (settings: Settings): boolean => settings.MEMORY_EMBEDDING_MODEL?.toLowerCase() === 'off';

const hostOf = ({ MEMORY_EMBEDDING_URL: url }: Settings): string | undefined => url && new URL(url).hostname;

export function configuredChoice(settings: Settings): ModelChoice {
  return {
    model: settings.MEMORY_EMBEDDING_MODEL,
    host: hostOf(settings),
    file: settings.MEMORY_EMBEDDING_FILE,
    pooling: settings.MEMORY_EMBEDDING_POOLING,
    queryPrefix: settings.MEMORY_EMBEDDING_QUERY_PREFIX,
    documentPrefix: settings.MEMORY_EMBEDDING_DOCUMENT_PREFIX,
    minSimilarity: settings.MEMORY_EMBEDDING_MIN_SIMILARITY,
  };
}

/** Returns the choice with its model's name and identity. It throws if the choice names no usable model. */
export function identify(choice: ModelChoice, settings: Settings): ChosenModel {
  const model = modelOf(choice, settings);
  // A folder is stored as an absolute path, since the next server may start in another directory.
  return {
    identity: identityOf(model, choice),
    name: model.name,
    choice: isAbsolute(model.name) ? { ...choice, model: model.name } : choice,
  };
}

/**
 * Returns the model that was chosen earlier. If that cannot be run, it returns a stand-in whose calls fail with the
 * reason.
 */
export function modelFor({ identity, name, choice }: ChosenModel, settings: Settings): EmbeddingModel {
  try {
    const model = modelOf(choice, settings);
    if (identityOf(model, choice) !== identity)
      throw new Error(`the files of ${name} have changed since it made its vectors; put them back, or ${MOVE_ON}`);
    return model;
  } catch (error) {
    const fail = (): Promise<never> => Promise.reject(new Error(messageOf(error)));
    return {
      name,
      identity,
      isGone: true,
      latinOnly: false,
      concurrency: 1,
      open: fail,
      embed: fail,
      close: () => undefined,
    };
  }
}

const identityOf = ({ identity }: EmbeddingModel, { documentPrefix }: ModelChoice): string =>
  `${identity}${documentPrefix && ` with prefix ${JSON.stringify(documentPrefix)}`}`;

function modelOf({ model, host, file, pooling }: ModelChoice, settings: Settings): EmbeddingModel {
  if (!host) return new LocalModel(modelFilesOf(model, file, settings), pooling, settings.MEMORY_EMBEDDING_WORKERS);
  // No text may be sent to an endpoint that the operator has removed from the settings.
  if (host !== hostOf(settings))
    throw new Error(`MEMORY_EMBEDDING_URL no longer names ${host}; set it back, or ${MOVE_ON}`);
  return new EndpointModel(model!, settings.MEMORY_EMBEDDING_URL!, settings.MEMORY_EMBEDDING_API_KEY);
}
