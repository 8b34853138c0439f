import type { SearchMode } from '#contracts';

export interface Asked {
  query: string;
  mode: SearchMode | undefined;
  includeUserModel: boolean;
}
