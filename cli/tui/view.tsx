import { Box, useInput } from 'ink';
import { useEffect, useReducer, type ReactNode } from 'react';
import stringWidth from 'string-width';
import { fields, oneLine, styled } from '../render/terminal.ts';
import { offeredBy } from '../slash/catalogue.ts';
import type { SlashCommand } from '../slash/slash.ts';
import { fitted, wrapped } from './fit.ts';
import { HELP, keysOf } from './keys.ts';
import type { Line } from './line.ts';
import { Lines, ListAndDetails, TextPane, type Size } from './panes.tsx';
import type { Screen } from './screen.ts';

const SMALLEST = { width: 40, height: 8 };
const FOOTER_LINES = 3;

const described = (commands: SlashCommand[]): string =>
  fields(Object.fromEntries(commands.map(({ name, description }) => [name, description])));

export function View({ screen }: { screen: Screen }): ReactNode {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useInput((input, key) => screen.pressAll(keysOf(input, key)));
  useEffect(() => {
    screen.onChange = redraw;
    redraw();
  }, [screen]);
  // The last line stays empty, since Ink erases the terminal's history when it fills the screen.
  const [width, height] = [process.stdout.columns, process.stdout.rows - 1];
  if (width < SMALLEST.width || height < SMALLEST.height) return <Lines lines={['Too small; q quits']} />;
  const footer = footerOf(screen, width).slice(0, FOOTER_LINES);
  return (
    <Box flexDirection="column" width={width} height={height}>
      <Lines lines={[tabBar(screen, width), headline(screen, width)]} />
      <Body screen={screen} width={width} height={height - 2 - footer.length} />
      <Lines lines={footer} />
    </Box>
  );
}

function Body({ screen, ...size }: { screen: Screen } & Size): ReactNode {
  const { listing, cover, suggestions } = screen;
  if (suggestions.length > 0) return <TextPane text={described(suggestions)} {...size} />;
  if (!cover && listing.row) return <ListAndDetails screen={screen} {...size} />;
  const texts = {
    detail: () => listing.detail,
    help: () => `${fields(HELP)}\n\n${described(offeredBy(screen.link.place.features))}`,
    conversation: () => screen.conversation.lines.join('\n'),
    none: () => (listing.failure ? styled('red', listing.failure) : (listing.view?.text ?? styled('dim', 'Loading…'))),
  };
  return <TextPane text={texts[cover ?? 'none']()} screen={screen} {...size} />;
}

/** Uses the longest form that fits. Brackets mark the open tab, since the terminal may have no colour. */
function tabBar({ listings, listing: open, link }: Screen, width: number): string {
  const bar = (isShort: boolean, shown = listings): string =>
    shown
      .map((listing) => {
        const { title, short = title } = listing.tab;
        const name = isShort ? short : `${(listings.indexOf(listing) + 1) % 10} ${title}`;
        const label = title === 'Review' && link.waiting > 0 ? `${name}·${link.waiting}` : name;
        return listing === open ? styled('bold', styled('cyan', `[${label}]`)) : label;
      })
      .join(isShort ? ' ' : '  ');
  return (
    [bar(false), bar(true)].find((line) => stringWidth(line) <= width) ??
    bar(true, listings.slice(listings.indexOf(open)))
  );
}

function headline({ link, listing: { tab, view, index, page } }: Screen, width: number): string {
  if (!link.isLive) return styled('red', fitted(link.trouble, width));
  const position = view?.rows?.length ? `${index + 1}/${view.rows.length}${page > 1 ? ` of page ${page}` : ''}  ` : '';
  const place = position + fitted(link.name, Math.min(stringWidth(link.name), width / 4) | 0);
  return `${styled('dim', fitted(view ? view.summary : tab.title, width - stringWidth(place) - 1))} ${place}`;
}

function footerOf(screen: Screen, width: number): string[] {
  const { line, toConfirm, message, cover, listing, actions } = screen;
  if (line) return [promptOf(line, width)];
  if (toConfirm) return wrapped(styled('yellow', `${oneLine(toConfirm.question!)} Press y if so.`), width);
  const hints = [
    ...actions.map(({ key, label }) => `${key} ${label}`),
    cover ? 'Esc back' : listing.row && 'Enter details',
    !cover && listing.view?.nextCursor && 'n older',
    !cover && listing.page > 1 && 'p newer',
    `s ${listing.tab.searches?.toLowerCase() ?? 'ask'}`,
    ...['/ command', 'h help', !cover && 'q quit'],
  ];
  const said = screen.conversation.isBusy ? styled('dim', 'Working…') : message;
  return [
    ...(said ? wrapped(said, width).slice(0, FOOTER_LINES - 1) : []),
    styled('dim', hints.filter(Boolean).join('  ')),
  ];
}

/** A long line shows its end, where the cursor is. */
function promptOf({ label, before, after }: Line, width: number): string {
  const lead = `${label}> `;
  const shown = Array.from(before).slice(-width);
  while (stringWidth(lead + shown.join('')) > width - 2) shown.shift();
  return `${styled('cyan', lead)}${shown.join('')}▏${after}`;
}
