export interface SetupOptions {
  dryRun?: boolean;
  remove?: boolean;
  local?: boolean;
  pastSessions?: boolean;
  history: boolean;
  wait: boolean;
}
