import type { Output } from '#contracts';
import type { Client } from '#contracts/client';
import type { Session } from '../session.ts';
import type { ConsentWatch } from '../tools/consent-watch.ts';

export type Features = Output<'capabilities'>['features'];

/** Where a slash command talks with its user: the prompt, or a screen. */
export interface Dialogue {
  /** Also from the background, while the user types. */
  say(text: string): void;
  /** Undefined if the input has ended. */
  ask(question: string): Promise<string | undefined>;
}

export interface SlashContext extends Dialogue {
  session: Session;
  client: Client;
  project: string;
  features: Features;
  /** One for as long as the prompt or screen is open. */
  consent: ConsentWatch;
}

export interface SlashCommand {
  /** With its slash. */
  name: string;
  description: string;
  /** It is offered only while the server advertises this. */
  feature: keyof Features;
  run(context: SlashContext, args: string[]): Promise<void>;
}
