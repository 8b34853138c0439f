import type { Settings } from './config.ts';

/** The settings of the next start. A team's come from its operator, so only embedded mode can change them. */
export abstract class SavedSettings {
  /** Says why this one cannot be changed and what to do, or nothing if it can. */
  abstract unavailableReason(name: keyof Settings): string | undefined;
  abstract next(name: keyof Settings): string | undefined;
  abstract save(name: keyof Settings, value: string): void;
}
