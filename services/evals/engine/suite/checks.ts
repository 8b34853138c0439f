import { listed } from '#contracts/text';
import { commandsOf, isLabelled, type Item } from './items.ts';
import type { Suite } from './suite.ts';

export interface Check {
  name: string;
  status: 'ok' | 'warn' | 'fail';
  message: string;
}

const IDS_SHOWN = 5;

export const shellItemsOf = (suite: Suite): Item[] => suite.items.filter((item) => commandsOf(item).length > 0);

export function idsOf(items: Item[]): string {
  return listed(
    items.map(({ id }) => id),
    { most: IDS_SHOWN },
  );
}

/** Reports what weakens a suite's results. A suite that cannot run at all has already failed to load. */
export function checkSuite(suite: Suite): Check[] {
  const { manifest, items, memories } = suite;
  const { label_status: labels = 'not given', min_items: least = 1 } = manifest;
  const unlabelled = items.filter((item) => !isLabelled(item));
  const shellItems = shellItemsOf(suite);
  const check = (name: string, errorText: string | false, fine: string, level: Check['status'] = 'warn'): Check =>
    errorText ? { name, status: level, message: errorText } : { name, status: 'ok', message: fine };
  return [
    check('suite.load', suite.unknownKeys.join(' '), manifest.name),
    check('suite.checksum', false, suite.checksum),
    check('suite.memories', false, memories ? `${memories.length} of its own` : "none: it asks about a project's own"),
    check(
      'suite.min_items',
      items.length < least && `min_items is ${least}, and the suite has ${items.length}. Add items, or lower it.`,
      `${items.length} in all`,
      'fail',
    ),
    check(
      'suite.labels',
      labels !== 'reviewed' && `label_status is ${labels}. Once a person has checked the labels, set it to "reviewed".`,
      'reviewed',
    ),
    check(
      'suite.scoring',
      unlabelled.length > 0 && `These items have no labels, and neither pass nor fail: ${idsOf(unlabelled)}.`,
      'every item has labels',
    ),
    check(
      'suite.shell',
      shellItems.length > 0 &&
        `These items run commands on this machine, and need --allow-shell: ${idsOf(shellItems)}.`,
      'no item runs a command',
    ),
  ];
}
