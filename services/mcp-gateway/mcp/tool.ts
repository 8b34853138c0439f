import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import type { ToldMemory } from '#contracts';
import type { Call } from './session.ts';

export interface Tool<InputSchema extends z.ZodObject = z.ZodObject, OutputSchema extends z.ZodObject = z.ZodObject> {
  name: string;
  title: string;
  description: string;
  annotations: ToolAnnotations;
  input: InputSchema;
  output: OutputSchema;
  /** `text` is for the model to read, and `data` for programs. A tool that returns memories lists them in `told`. */
  run(
    input: z.output<InputSchema>,
    call: Call,
    agentSessionId?: string,
  ): Promise<{ text: string; data: z.input<OutputSchema>; message?: string; isError?: boolean; told?: ToldMemory[] }>;
}

/** This helper only lets TypeScript infer the schemas' types for `run`. */
export const tool = <InputSchema extends z.ZodObject, OutputSchema extends z.ZodObject>(
  definition: Tool<InputSchema, OutputSchema>,
): Tool => definition;

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const writes = (destructiveHint: boolean): ToolAnnotations => ({
  readOnlyHint: false,
  destructiveHint,
  idempotentHint: true,
  openWorldHint: false,
});

export const project = z
  .string()
  .optional()
  .describe('Another project than the current one; "@me" is the private memory of the person you work for');
