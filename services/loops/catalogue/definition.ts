import type { z } from 'zod';
import type { Fields, Loop, LoopPack } from '#contracts';
import type { Action } from '../policy.ts';
import type { LoopCapabilities } from './capabilities.ts';

export interface StepContext<Payload = unknown> {
  runId: string;
  payload: Payload;
  /** Of the steps before. */
  output: Fields;
  pack: LoopPack;
  can: LoopCapabilities;
}

export interface StepResult {
  /** Added to the run's output. Whatever it holds of a memory must stand beside that memory's id, for a purge to find. */
  output?: Fields;
  /** One line, with no text of a memory. */
  summary?: string;
  /** Ends the run as `blocked`, with this code. The summary says what to do. */
  blocked?: string;
}

export interface LoopDefinition<Payload = unknown> extends Omit<
  Loop,
  'settings' | 'enabledRepositories' | 'capabilities'
> {
  /** The policy refuses whatever is not listed here. */
  capabilities: Action[];
  payload: z.ZodType<Payload>;
  /** What the context pack is searched for. */
  task(payload: Payload): string;
  /** They run in this order. A step may be tried again, so it must be safe to repeat. */
  steps: Record<string, (context: StepContext<Payload>) => Promise<StepResult>>;
}

/** Holds the steps to the payload's schema, which the executor applies before each. */
export const defineLoop = <Payload>(loop: LoopDefinition<Payload>): LoopDefinition => loop as LoopDefinition;
