import { Text } from '@mantine/core';
import type { Telling } from '#contracts';
import { MemoryLink, TextLink } from '../../kit/links.tsx';
import { Pager, Rows } from '../../kit/rows.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { count, Tag, When } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';

const SESSION_LENGTH = 12;

/** Lists what the viewer's own agents were told. */
export function Tellings() {
  const [{ session, cursor }] = useFilters();
  const page = useCall('listTellings', { agentSessionId: session, cursor }, { keepsPreviousData: true });
  return (
    <Loaded query={page}>
      {({ tellings, nextCursor }) => (
        <>
          {session && (
            <Text size="sm">
              Session {session}. <TextLink query={{ session: null, cursor: null }}>Show all</TextLink>
            </Text>
          )}
          <Rows
            label="What your agents were told"
            rows={tellings}
            empty={<Empty title="Your agents have been told nothing here" />}
            columns={[
              { title: 'When', cell: ({ at }) => <When at={at} /> },
              {
                title: 'Session',
                cell: ({ agentSessionId: id }) =>
                  id && (
                    <TextLink query={{ session: id, cursor: null }} title={id}>
                      {id.slice(0, SESSION_LENGTH)}
                    </TextLink>
                  ),
              },
              { title: 'By', cell: ({ via }) => <Tag>{via}</Tag> },
              { title: 'Characters', isNumber: true, cell: ({ characters }) => count(characters) },
              { title: 'Memories', isWide: true, cell: ({ memories }) => memories.map(told) },
            ]}
          />
          <Pager next={nextCursor} />
        </>
      )}
    </Loaded>
  );
}

const told = ({ id, project, summary, form, private: isPrivate }: Telling['memories'][number], index: number) => (
  <div key={index}>
    <MemoryLink id={id} project={project}>
      {summary}
    </MemoryLink>{' '}
    {isPrivate && <Tag>private</Tag>} {form && form !== 'whole' && <Tag tone="warn">{form}</Tag>}
  </div>
);
