import type { Memory, RelationType } from '#contracts';
import { Panel } from '../../kit/layout.tsx';
import { ProjectLink } from '../../kit/links.tsx';
import type { Tone } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';

const MAX_DRAWN = 12;
const ROW = 44;
const [WIDTH, OWN_WIDTH, OTHER_LEFT] = [640, 100, 290];
const LETTERS = 58;
/** Each relation has a label for each direction: from this memory to the other, and the reverse. */
const READINGS: Record<RelationType, [string, string, Tone?]> = {
  supersedes: ['supersedes', 'is superseded by', 'warn'],
  duplicates: ['duplicates', 'is duplicated by', 'accent'],
  contradicts: ['contradicts', 'contradicts', 'bad'],
  related_to: ['is related to', 'is related to'],
  unrelated_to: ['is unrelated to', 'is unrelated to'],
};

export function Relations({ memory: { id, relations } }: { memory: Memory }) {
  const drawn = relations.slice(-MAX_DRAWN);
  const middle = (drawn.length * ROW) / 2;
  return (
    <Panel
      title="Relations"
      about={relations.length > drawn.length && `The latest ${drawn.length} of ${relations.length}`}
    >
      <svg
        className="relations"
        viewBox={`0 0 ${WIDTH} ${drawn.length * ROW}`}
        role="group"
        aria-label="This memory and those related to it"
      >
        {drawn.map(({ type, fromId, toId }, index) => {
          const [outward, inward, tone] = READINGS[type];
          const y = index * ROW + ROW / 2;
          return (
            <g key={`${type} ${fromId} ${toId}`}>
              <g data-tone={tone}>
                <line x1={OWN_WIDTH} y1={middle} x2={OTHER_LEFT - 110} y2={y} />
                <line x1={OTHER_LEFT - 110} y1={y} x2={OTHER_LEFT} y2={y} />
                <text x={OTHER_LEFT - 8} y={y - 5} textAnchor="end">
                  {fromId === id ? outward : inward}
                </text>
              </g>
              <Other id={fromId === id ? toId : fromId} y={y} />
            </g>
          );
        })}
        <rect x={1} y={middle - 15} width={OWN_WIDTH} height={30} rx={6} />
        <text x={OWN_WIDTH / 2} y={middle + 4} textAnchor="middle">
          This memory
        </text>
      </svg>
    </Panel>
  );
}

function Other({ id, y }: { id: string; y: number }) {
  const letters = [...(useCall('getMemory', { id }).data?.summary ?? id)];
  return (
    <ProjectLink query={{ id }}>
      <rect x={OTHER_LEFT} y={y - 15} width={WIDTH - OTHER_LEFT - 1} height={30} rx={6} />
      <text x={OTHER_LEFT + 10} y={y + 4}>
        {letters.slice(0, LETTERS).join('')}
        {letters.length > LETTERS && '…'}
      </text>
    </ProjectLink>
  );
}
