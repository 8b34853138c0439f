import type { Tab } from '../tab.ts';
import { activityTab, errorsTab } from './activity.ts';
import { agentsTab, watchersTab } from './agents.ts';
import { automationsTab } from './automations.ts';
import { memoriesTab, queryTab } from './memories.ts';
import { reviewTab } from './review.ts';
import { embeddingsTab, statusTab } from './server.ts';

export const TABS: Tab[] = [
  memoriesTab,
  queryTab,
  reviewTab,
  agentsTab,
  watchersTab,
  automationsTab,
  activityTab,
  embeddingsTab,
  errorsTab,
  statusTab,
];
export { queryTab };
