import type { Memory, SearchResult } from '#contracts';
import { cautionsOf } from '#contracts/citation';
import { negativeMarkOf } from '#contracts/marks';
import { renderMemory } from '../../render/memory.ts';
import { overviewOf, renderAnswer, stagesOf } from '../../render/search.ts';
import { counted, memories as countedMemories, oneLine, styled } from '../../render/terminal.ts';
import { ago, PAGE, type Action, type TabContext, type Row, type Tab } from '../tab.ts';

const FOUND = 50;
const EVIDENCE = 20;

export const memoriesTab: Tab = {
  title: 'Memories',
  searches: 'Search',
  async load(place, { words, cursor }) {
    const { client, project } = place;
    const headings = ['age', 'type', 'tags', 'memory'];
    const rowOf = (memory: Memory): Row => ({
      key: memory.id,
      cells: [
        ago(memory.updatedAt),
        memory.staleReason ? (negativeMarkOf(memory) ?? 'stale') : memory.type,
        memory.tags.join(','),
        memory.summary,
      ],
      tone: memory.staleReason ? 'yellow' : undefined,
      ...withUsage(place, memory),
    });
    if (words) {
      const { results, insufficientEvidence } = await client.search({ project, query: words, limit: FOUND });
      const summary = `${insufficientEvidence ? 'No good match' : 'Best first'} for "${words}"; Esc shows all`;
      return { summary, headings, rows: results.map(rowOf), text: 'No memory matches.' };
    }
    const [{ memories, nextCursor }, { activeMemories }] = await Promise.all([
      client.listMemories({ project, limit: PAGE, cursor }),
      client.projectStatus({ project }),
    ]);
    const text = 'Nothing is remembered yet. "memory ingest" reads a checkout, and "memory add" stores one thing.';
    return {
      summary: `${countedMemories(activeMemories)}, newest first`,
      headings,
      rows: memories.map(rowOf),
      text,
      nextCursor,
    };
  },
};

/**
 * Adds a memory's usage and the notes on its subject to its details, with actions to mark it or retire the earlier
 * note.
 */
function withUsage(place: TabContext, memory: Memory): Pick<Row, 'detail' | 'actions'> {
  const { client, project } = place;
  const { id } = memory;
  const onItsSubject = () => client.sameSubject({ project, id });
  const marking = (key: string, mark: 'helpful' | 'wrong'): Action => ({
    key,
    label: mark,
    question: mark === 'wrong' ? `Mark ${id} as wrong? It sinks in every search.` : undefined,
    run: () => client.markMemory({ project, id, mark }).then(() => ({ said: `Marked ${id} ${mark}.` })),
  });
  const replacing: Action = {
    key: 'e',
    label: 'retire earlier',
    question: `Retire the earlier note in favour of ${id}?`,
    async run() {
      const [earlier] = (await onItsSubject()).earlier;
      if (!earlier) return { said: 'There is no earlier note on its subject.' };
      await client.linkMemories({ project, type: 'supersedes', fromId: id, toId: earlier.id });
      const restore = () =>
        client.restoreMemory({ project, id: earlier.id }).then(() => ({ said: `Restored ${earlier.id}.` }));
      return {
        said: oneLine(`Retired ${earlier.id}: ${earlier.summary}`),
        undo: { key: 'u', label: 'undo', run: restore },
      };
    },
  };
  return {
    async detail() {
      const [{ timesTold, helpful }, { earlier, later }] = await Promise.all([
        client.memoryUsage({ project, id }),
        onItsSubject(),
      ]);
      const others = [
        ...earlier.slice(0, 1).map((it) => ['Earlier', it] as const),
        ...later.map((it) => ['Later', it] as const),
      ];
      return [
        renderMemory(memory),
        '',
        `Told ${counted(timesTold, 'time')}, marked helpful ${counted(helpful, 'time')}.`,
        ...others.map(([when, other]) => oneLine(`${when}, on the same subject: (${other.id}) ${other.summary}`)),
      ].join('\n');
    },
    actions: [deletion(place, memory), marking('+', 'helpful'), marking('-', 'wrong'), replacing],
  };
}

function deletion({ client, project }: TabContext, { id }: Memory): Action {
  const restore = async () => (await client.restoreMemory({ project, id }), { said: `Restored ${id}.` });
  return {
    key: 'd',
    label: 'delete',
    question: `Delete ${id}?`,
    async run() {
      await client.deleteMemory({ project, id });
      return { said: `Deleted ${id}.`, undo: { key: 'u', label: 'undo', run: restore } };
    },
  };
}

export const queryTab: Tab = {
  title: 'Query',
  searches: 'Ask',
  async load({ client, project }, { words }) {
    if (!words) return { summary: 'An answer, and its evidence at each stage', text: 'Press s and ask a question.' };
    const asked = { project, query: words, includeUserModel: true };
    const answer = await client.answerQuestion(asked);
    const { results, explain, warnings } = await client.search({ ...asked, limit: EVIDENCE, explain: true });
    const citation = ({ id }: SearchResult): string => {
      const index = answer.citations.findIndex(({ memoryId }) => memoryId === id);
      return index < 0 ? '' : `[${index + 1}]`;
    };
    const rank = (stage?: { rank: number } | null): string => (stage ? `#${stage.rank}` : '-');
    const notes = warnings.map(({ message }) => styled('yellow', oneLine(message)));
    const verdict = answer.weakEvidence ? 'The nearest memories' : 'The answer';
    const first: Row = {
      key: 'answer',
      cells: ['', '', '', '', answer.insufficientEvidence ? 'The evidence is insufficient' : verdict],
      tone: 'bold',
      detail: () => [renderAnswer(answer), ...notes, explain ? styled('dim', overviewOf(explain)) : ''].join('\n\n'),
    };
    const evidence = results.map((result): Row => {
      const cautions = cautionsOf(result).map((caution) => styled('yellow', oneLine(caution)));
      return {
        key: result.id,
        cells: [
          citation(result),
          result.score.toFixed(2),
          rank(result.explain?.lexical),
          rank(result.explain?.semantic),
          result.summary,
        ],
        tone: cautions.length > 0 ? 'yellow' : undefined,
        detail: () => [...cautions, styled('dim', stagesOf(result.explain!)), '', renderMemory(result)].join('\n'),
      };
    });
    return {
      summary: words,
      headings: ['', 'score', 'words', 'sense', 'evidence'],
      rows: [first, ...evidence],
      text: '',
    };
  },
};
