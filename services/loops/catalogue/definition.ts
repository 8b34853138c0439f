import type { z } from 'zod';
import type { Fields, Loop, LoopPack } from '#contracts';
import type { Action } from '../policy.ts';
import type { LoopCapabilities } from './capabilities.ts';

export interface StepContext<Payload = unknown> {
  runId: string;
  payload: Payload;
  /** The combined output of the earlier steps. */
  output: Fields;
  pack: LoopPack;
  can: LoopCapabilities;
}

export interface StepResult {
  /** This is added to the run's output. Put a memory's text beside its id, so that a purge can find it. */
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
  /** The steps run in this order. A step may be tried again, so it must be safe to repeat. */
  steps: Record<string, (context: StepContext<Payload>) => Promise<StepResult>>;
}

/** Types the steps by the payload's schema. The executor parses the payload with it before each step. */
export const defineLoop = <Payload>(loop: LoopDefinition<Payload>): LoopDefinition => loop as LoopDefinition;
