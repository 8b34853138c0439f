import type { Output } from '#contracts';
import type { Client } from '#contracts/client';
import type { Session } from '../session.ts';
import type { ConsentPoller } from '../tools/consent-poller.ts';

export type Features = Output<'capabilities'>['features'];

/** A slash command talks with its user through this, in the REPL or the TUI. */
export interface Dialogue {
  /** This may be called from the background, while the user types. */
  say(text: string): void;
  /** Returns undefined if the input has ended. */
  ask(question: string): Promise<string | undefined>;
}

export interface SlashContext extends Dialogue {
  session: Session;
  client: Client;
  project: string;
  features: Features;
  /** All commands of one REPL or TUI share this. */
  consent: ConsentPoller;
}

export interface SlashCommand {
  /** The name includes the slash. */
  name: string;
  description: string;
  /** The command is offered only while the server advertises this feature. */
  feature: keyof Features;
  run(context: SlashContext, args: string[]): Promise<void>;
}
