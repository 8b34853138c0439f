import { activityDetails } from '../../render/activity.ts';
import { fields, minuteOf } from '../../render/terminal.ts';
import { ago, PAGE, type Tab } from '../tab.ts';

function logTab(title: string, level: 'error' | undefined, summary: string, text: string): Tab {
  return {
    title,
    async load({ client, project }, { cursor }) {
      const { activity, nextCursor } = await client.listActivity({ project, level, limit: PAGE, cursor });
      const rows = activity.map((entry) => ({
        key: entry.id,
        cells: [ago(entry.at), entry.kind, entry.actor, activityDetails(entry)],
        tone: entry.level === 'error' ? ('red' as const) : undefined,
        detail: () =>
          fields({
            what: `${entry.kind} by ${entry.actor}, ${minuteOf(entry.at)}`,
            query: entry.query,
            message: entry.message,
            memories: entry.memoryIds.join(' '),
          }),
      }));
      return { summary, headings: ['age', 'what', 'who', 'details'], rows, text, nextCursor };
    },
  };
}

export const activityTab = logTab('Activity', undefined, 'Changes, searches and errors', 'Nothing has happened yet.');
export const errorsTab = logTab('Errors', 'error', '"memory doctor" checks the set-up', 'No errors.');
