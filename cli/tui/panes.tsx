import { Box, Text } from 'ink';
import { useMemo, useRef, type ReactNode } from 'react';
import { styled } from '../render/terminal.ts';
import { columnWidths, tableLine, wrapped } from './fit.ts';
import type { Listing } from './listing.ts';
import type { Screen } from './screen.ts';

export interface Size {
  width: number;
  height: number;
}

/** From this width on, details stand beside the list. */
const SIDE_BY_SIDE = 130;
const MIN_FOR_DETAILS = 10;

export const Lines = ({ lines, ...size }: { lines: string[] } & Partial<Size>): ReactNode => (
  <Box flexDirection="column" flexShrink={0} overflow="hidden" {...size}>
    {lines.map((line, index) => (
      <Text key={index} wrap="truncate-end">
        {line || ' '}
      </Text>
    ))}
  </Box>
);

/** The text scrolls if `screen` is given. Otherwise only its start is shown. */
export function TextPane({ text, screen, width, height }: { text: string; screen?: Screen } & Size): ReactNode {
  // Only what can be seen is wrapped, since a memory may have 256 KB and the selection moves quickly.
  const needed = screen ? text : text.slice(0, 8 * width * height);
  const lines = useMemo(() => wrapped(needed, width), [needed, width]);
  if (lines.length <= height) {
    if (screen) screen.scroll = 0;
    return <Lines {...{ lines, width, height }} />;
  }
  const room = height - 1;
  const first = screen ? Math.max(0, Math.min(screen.scroll, lines.length - room)) : 0;
  if (screen) [screen.scroll, screen.pageLines] = [first, room];
  const more = screen ? `lines ${first + 1} to ${first + room} of ${lines.length}` : '… Enter shows all';
  return <Lines lines={[...lines.slice(first, first + room), styled('dim', more)]} {...{ width, height }} />;
}

function Table({ listing: { view, index }, width, height }: { listing: Listing } & Size): ReactNode {
  const { headings = [], rows = [] } = view!;
  const widths = useMemo(
    () => columnWidths([headings, ...rows.map(({ cells }) => cells)], width - 2),
    [headings, rows, width],
  );
  const room = height - 1;
  const top = useRef(0);
  const first = (top.current = Math.max(0, index - room + 1, Math.min(top.current, index, rows.length - room)));
  const lines = rows.slice(first, first + room).map(({ cells, tone }, place) => {
    const isSelected = first + place === index;
    const line = `${isSelected ? '›' : ' '} ${tableLine(cells, widths)}`;
    const toned = tone ? styled(tone, line) : line;
    return isSelected ? styled('inverse', toned) : toned;
  });
  return (
    <Lines lines={[styled('dim', `  ${tableLine(headings, widths).toUpperCase()}`), ...lines]} {...{ width, height }} />
  );
}

export function ListAndDetails({ screen, width, height }: { screen: Screen } & Size): ReactNode {
  const { listing } = screen;
  const isBeside = width >= SIDE_BY_SIDE;
  const rows = listing.view!.rows!.length + 1;
  const list = isBeside
    ? { width: Math.round(0.56 * width), height }
    : { width, height: height < MIN_FOR_DETAILS ? height : Math.min(rows, Math.ceil(height / 2)) };
  const details = isBeside ? { width: width - list.width - 3, height } : { width, height: height - list.height - 1 };
  screen.pageLines = list.height - 1;
  return (
    <Box flexDirection={isBeside ? 'row' : 'column'} height={height}>
      <Table key={listing.tab.title} listing={listing} {...list} />
      {details.height > 0 && (
        <>
          <Lines
            lines={(isBeside ? Array<string>(height).fill(' │') : ['─'.repeat(width)]).map((rule) =>
              styled('dim', rule),
            )}
            width={isBeside ? 3 : width}
          />
          <TextPane text={listing.detail} {...details} />
        </>
      )}
    </Box>
  );
}
