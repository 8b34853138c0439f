import { Button, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Memory, ProposalAction } from '#contracts';
import { fieldsSetBy, mergedFields, type Content } from '#contracts/proposed-fields';
import { MemoryLink } from '../../kit/links.tsx';
import { Loaded } from '../../kit/states.tsx';
import { Facts, inWords, Verbatim } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { Differences } from '../memories/versions.tsx';

interface Props {
  action: ProposalAction;
  /** The version of each memory that the proposal saw. */
  versions: Record<string, number>;
  project?: string;
}

/** Shows what an action does to the memories, as a diff. */
export function Effect({ action, versions, project, keep }: Props & { keep?: (id: string) => void }) {
  const about = (
    verb: string,
    id: string,
    show: (memory: Memory) => ReactNode = ({ text }) => <Verbatim>{text}</Verbatim>,
  ) => <MemoryVersion key={id} {...{ verb, id, project, show }} version={versions[id]} />;
  const struck = ({ text }: Memory) => (
    <Verbatim>
      <del>{text}</del>
    </Verbatim>
  );
  switch (action.type) {
    case 'add':
      return (
        <Stack gap={6}>
          <Verbatim>
            <ins>{action.memory.text}</ins>
          </Verbatim>
          <Facts of={Object.fromEntries(fieldsSetBy(action.memory).map(([field, value]) => [inWords(field), value]))} />
          {action.supersedes?.map((id) => about('Retires', id, struck))}
        </Stack>
      );
    case 'update':
      return about('Changes', action.memoryId, (memory) => <Changed memory={memory} changes={action.changes} />);
    case 'deprecate':
      return [
        about('Retires', action.memoryId, struck),
        action.supersededBy && about('In favour of', action.supersededBy),
      ];
    case 'merge':
      return [
        about('Keeps', action.keepId, (kept) => (
          <Merged memories={[kept]} unread={action.mergeIds} text={action.text} {...{ versions, project }} />
        )),
        ...action.mergeIds.map((id) => about('Merges into it, with its links', id, struck)),
      ];
    case 'link':
      if (keep)
        return [action.relation.fromId, action.relation.toId].map((id) =>
          about('One of the two:', id, ({ text }) => (
            <Stack gap={4} align="flex-start">
              <Verbatim>{text}</Verbatim>
              <Button variant="default" onClick={() => keep(id)}>
                Keep this one, and retire the other
              </Button>
            </Stack>
          )),
        );
      return [about('Notes that', action.relation.fromId), about(inWords(action.relation.type), action.relation.toId)];
  }
}

const Changed = ({ memory, changes }: { memory: Memory; changes: Content }) => (
  <>
    {(changes.text ?? memory.text) === memory.text && <Verbatim>{memory.text}</Verbatim>}
    <Differences before={memory} after={changes} />
  </>
);

/** Reads the memories of a merge one after another, and then shows what becomes of the first. */
function Merged({
  memories,
  unread,
  ...merge
}: Omit<Props, 'action'> & { memories: Memory[]; unread: string[]; text?: string }) {
  const [id = '', ...rest] = unread;
  const next = useCall('getMemory', { id, version: merge.versions[id], project: merge.project }, { enabled: !!id });
  if (!id) return <Changed memory={memories[0]!} changes={{ text: merge.text, ...mergedFields(memories) }} />;
  return (
    <Loaded query={next}>{(memory) => <Merged memories={[...memories, memory]} unread={rest} {...merge} />}</Loaded>
  );
}

function MemoryVersion({
  verb,
  id,
  version,
  project,
  show,
}: {
  verb: string;
  id: string;
  version?: number;
  project?: string;
  show: (memory: Memory) => ReactNode;
}) {
  return (
    <Stack gap={4}>
      <Text size="xs" c="dimmed">
        {verb} <MemoryLink id={id} project={project} />
      </Text>
      <Loaded query={useCall('getMemory', { id, version, project })}>{show}</Loaded>
    </Stack>
  );
}
