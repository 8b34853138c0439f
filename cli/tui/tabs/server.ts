import { unless } from '#contracts/errors';
import { fields } from '../../render/terminal.ts';
import { describeStatus, readStatus } from '../../status.ts';
import { describeEmbeddings, describeModel } from '../../render/embeddings.ts';
import type { Action, Tab } from '../tab.ts';

export const embeddingsTab: Tab = {
  title: 'Embeddings',
  short: 'Index',
  async load({ client, project }) {
    const { activeMemories, indexing } = await client.projectStatus({ project });
    const summary = `${indexing.pending} of this project's ${activeMemories} wait to be indexed`;
    const rebuild: Action = {
      key: '!',
      label: 'reindex',
      question: 'Rebuild the index of all projects?',
      run: () => client.reindexEmbeddings({}).then(() => ({ said: 'Rebuilding; searches go on meanwhile.' })),
    };
    // A user who may read only some projects cannot see the whole index.
    const status = await client.embeddingStatus({}).catch(unless('forbidden'));
    if (!status) return { summary, text: fields({ model: describeModel(indexing.model) }) };
    const text = `${describeEmbeddings(status)}\n\n"memory embeddings reindex --model NAME" moves to another model.`;
    return { summary, text, actions: [rebuild] };
  },
};

export const statusTab: Tab = {
  title: 'Status',
  async load(place) {
    const [status, stats] = await Promise.all([
      readStatus(place, place.project),
      place.client.projectStats({ project: place.project }),
    ]);
    const counts = fields({
      retired: `${stats.superseded} superseded, ${stats.deprecated} deprecated, ${stats.deleted} deleted`,
      types: stats.types.map(({ type, count }) => `${type} ${count}`).join(', '),
      tags: stats.topTags.map(({ tag, count }) => `${tag} ${count}`).join(', '),
    });
    return { summary: 'The project and its server', text: `${describeStatus(status)}\n\n${counts}` };
  },
};
