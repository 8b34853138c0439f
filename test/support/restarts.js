import { NOTES } from './api.js';

/** Gives the settings that make a stand-in endpoint the embedding model. */
export const embeddingAt = (endpoint, model) => ({
  MEMORY_EMBEDDING_URL: `${endpoint.url}/v1`,
  MEMORY_EMBEDDING_MODEL: model,
  MEMORY_EMBEDDING_API_KEY: 'embedding-key',
});

export const copiesOf = (text) => ['a', 'b'].map((key) => ({ text, externalId: `${key} ${text}` }));

/** Plans a dream, and gives the check to make after a restart: only a cluster still has the plan then. */
export async function planDream(api) {
  const project = api.project();
  await project.addAll(copiesOf(NOTES[0]));
  const { id, model } = await project.post('/dreams', { llm: true });
  expect(model).toBeNull();
  return async () =>
    expect((await project.try('POST', `/dreams/${id}/confirm`, {})).status).toBe(
      globalThis.MODE === 'cluster' ? 200 : 404,
    );
}
