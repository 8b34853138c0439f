import type { Activity } from '#contracts';

const IDS_SHOWN = 3;

export function activityDetails({ memoryIds, message, query }: Activity): string {
  const ids = memoryIds.length > IDS_SHOWN ? `${memoryIds.length} memories` : memoryIds.join(' ');
  return [query && `"${query}"`, message, ids].filter(Boolean).join(' ');
}
