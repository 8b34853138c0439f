import { Stack } from '@mantine/core';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Loaded } from '../../kit/states.tsx';
import { count, Facts, inWords, percent, Status, Tag } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

export function Server() {
  const { me, features, version } = useDashboard();
  const { index, next } = useCall('embeddingStatus', {}, { enabled: !!me.globalRole }).data ?? {};
  const spent = useCall('projectStats', {}).data?.languageModelTokens;
  return (
    <Stack>
      <Panel
        title="Embeddings"
        about="“memory embeddings reindex” rebuilds the index or moves to another model, while searches go on."
      >
        <Loaded query={useCall('projectStatus', {})}>
          {({ activeMemories, indexing: { pending, model } }) => (
            <Facts
              of={{
                Model: model.name,
                State: (
                  <>
                    <Status value={model.state} /> {model.progress !== undefined && percent(model.progress)}{' '}
                    {model.reason}
                  </>
                ),
                'Moving to':
                  next && `${next.model.name}: ${next.model.reason ?? `${count(next.pending)} memories to go`}`,
                Index: index && [index.kind, index.reason].filter(Boolean).join(': '),
                Memories: count(activeMemories),
                'Still to index': count(pending),
              }}
            />
          )}
        </Loaded>
      </Panel>
      <Panel
        title="What this server can do"
        about={`Version ${version}${spent ? `; ${count(spent)} tokens of a language model spent here in 30 days` : ''}`}
      >
        <Rows
          label="Features"
          rows={Object.entries(features).map(([id, feature]) => ({ id, ...feature }))}
          columns={[
            { title: 'Feature', cell: ({ id }) => inWords(id) },
            {
              title: 'Offered',
              cell: ({ available }) => <Tag tone={available ? 'good' : undefined}>{available ? 'yes' : 'no'}</Tag>,
            },
            { title: 'Details', isWide: true, cell: ({ model, reason }) => reason ?? model },
          ]}
        />
      </Panel>
    </Stack>
  );
}
