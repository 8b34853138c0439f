import { createReadStream, existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { remoteOf } from '#checkout/identity';
import type { Client } from '#contracts/client';
import { messageOf, ProblemError } from '#contracts/errors';
import { describeBytes, LIMITS } from '#contracts/limits';
import type { LOOP_SCOPES } from '#contracts/loops';
import { usageError } from '../exit-codes.ts';
import { note } from '../render/terminal.ts';
import type { Session } from '../session.ts';

/** How zip and gzip files begin. */
const PACKED = /^(?:504b0304|1f8b)/;

export interface ScopeOptions {
  repoRoot?: string;
  scopeType?: (typeof LOOP_SCOPES)[number];
  scopeId?: string;
  reason?: string;
}

export interface ListOptions {
  loopId?: string;
  runId?: string;
  status?: string;
  limit?: number;
  cursor?: string;
}

/** The client, and the project and repository that the options name. */
export async function openScope(
  session: Session,
  { repoRoot, scopeType, scopeId }: ScopeOptions,
): Promise<{ client: Client; project: string; repository?: string }> {
  let repository = scopeType === 'repository' ? scopeId : undefined;
  if (!repository && (repoRoot !== undefined || scopeType === 'repository')) {
    const folder = resolve(repoRoot ?? '.');
    repository = (existsSync(folder) && (await remoteOf(folder))) || undefined;
    if (!repository) throw usageError(`${folder} is not a git checkout. Give one with --repo-root.`);
  }
  const named = scopeId && (scopeType ?? 'project') === 'project' ? scopeId : undefined;
  const project = named ?? (await session.project(resolve(repoRoot ?? '.')));
  return { client: await session.client(), project, repository };
}

/** An option's JSON, given inline or as `@FILE`. */
export async function jsonOption<Value extends object>(
  flag: string,
  given: string | undefined,
  kind: 'object' | 'list' = 'object',
): Promise<Value | undefined> {
  if (given === undefined) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(given.startsWith('@') ? await readText(given.slice(1), LIMITS.logRequestBytes) : given);
  } catch (error) {
    throw error instanceof ProblemError
      ? error
      : usageError(`${flag}: ${messageOf(error)}. Give JSON, or @FILE with JSON in UTF-8.`);
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value) !== (kind === 'list'))
    throw usageError(`${flag} must be a JSON ${kind}.`);
  return value as Value;
}

/** NUL is left out here, since JSON would take six bytes for each. */
export async function logOption(file: string): Promise<string> {
  try {
    return (await readText(file, LIMITS.logBytes)).replaceAll('\0', '');
  } catch (error) {
    throw error instanceof ProblemError ? error : usageError(`--log: ${messageOf(error)}. Give a text file, or -.`);
  }
}

async function readText(file: string, mostBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > mostBytes)
      throw new ProblemError(
        'too_large',
        `${file} is over ${describeBytes(mostBytes)}. Send only the part that matters.`,
      );
    chunks.push(chunk);
  }
  const content = Buffer.concat(chunks);
  if (PACKED.test(content.toString('hex', 0, 4))) throw usageError(`${file} is compressed. Unpack it first.`);
  // As PowerShell's ">" saves it.
  return new TextDecoder(content[0] === 0xff && content[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(content);
}

export function noteMore({ nextCursor }: { nextCursor: string | null }): void {
  if (nextCursor) note(`There are more: add --cursor ${nextCursor}`);
}
