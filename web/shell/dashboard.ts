import { useSearchParams } from 'next/navigation';
import { createContext, use } from 'react';
import type { Caller, Output, Project, Role } from '#contracts';

export type Features = Output<'capabilities'>['features'];

/** The signed-in person, the project being shown, and the server's features. */
export interface Dashboard {
  me: Caller;
  project: string;
  projects: Project[];
  features: Features;
  version: string;
  may: (role: Role) => boolean;
}

export const DashboardContext = createContext<Dashboard | null>(null);
export const useDashboard = (): Dashboard => use(DashboardContext)!;

export type Values = Record<string, string | null | undefined>;

export function queryOf(values: Values): string {
  return `?${new URLSearchParams(Object.entries(values).filter((entry): entry is [string, string] => !!entry[1]))}`;
}

/** A page's filters and selection live in its URL. Changing one goes back to the first page of a list. */
export function useFilters(): [Record<string, string | undefined>, (changes: Values) => void] {
  const filters = Object.fromEntries(useSearchParams());
  const change = (changes: Values): void => {
    const now = Object.fromEntries(new URLSearchParams(location.search));
    history.pushState(null, '', queryOf({ ...now, cursor: null, ...changes }));
  };
  return [filters, change];
}
