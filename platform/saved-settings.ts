import type { Settings } from './config.ts';

/** Holds the settings for the next start. Only embedded mode can change them, since a team's come from its operator. */
export abstract class SavedSettings {
  /** Returns why the setting cannot be changed and what to do, or undefined if it can. */
  abstract unavailableReason(name: keyof Settings): string | undefined;
  abstract next(name: keyof Settings): string | undefined;
  abstract save(name: keyof Settings, value: string): void;
}
