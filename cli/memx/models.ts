import { chatModel, type ChatModel } from '#engine/chat-model';
import { usageError } from '../exit-codes.ts';

export const DEFAULT_JUDGE = 'gpt-4o-mini';

/** A named model must be usable. With a fallback, another model's scores would be taken for its own. */
export function namedModel(name: string | undefined, option: string): ChatModel | undefined {
  if (name === undefined || name.toLowerCase() === 'none') return undefined;
  if (!name.trim()) throw usageError(`${option} is empty. Name a model, such as ${DEFAULT_JUDGE}.`);
  const model = chatModel(name);
  if ('missing' in model)
    throw usageError(`${option} ${name} needs ${model.missing}. Set it, or leave the option out.`);
  return model;
}

export function judgeModel(name: string | undefined): ChatModel | undefined {
  if (name !== undefined) return namedModel(name, '--judge-model');
  const model = chatModel(DEFAULT_JUDGE);
  return 'missing' in model ? undefined : model;
}
