export { runInForeground, runManager } from './run.ts';
export { disableService, enableService } from './service.ts';
export { deleteSession, listSessions, showSession } from './sessions.ts';
export { showManager, showWatchers } from './status.ts';
export { switchWatching } from './switch.ts';
