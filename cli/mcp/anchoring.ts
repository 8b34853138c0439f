import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { JSONRPCRequest } from '@modelcontextprotocol/sdk/types.js';
import { anchoredSource, fileSource } from '#checkout/file-source';
import { rootOf } from '#checkout/git';
import type { Source } from '#contracts';
import { parseFileReference } from '#contracts/citation';
import { hasCode } from '#contracts/errors';
import { LIMITS } from '#contracts/limits';

const WRITING_TOOLS = ['memory_write', 'memory_update'];

/**
 * Adds fingerprints to a write, since only this process can read the checkout. Malformed arguments pass through for the
 * gateway to refuse.
 */
export async function withAnchors(
  { method, params }: JSONRPCRequest,
  folder: string,
): Promise<JSONRPCRequest['params']> {
  if (method !== 'tools/call' || !WRITING_TOOLS.includes(String(params?.name))) return params;
  const { files = [], sources = [], ...others } = (params?.arguments ?? {}) as Record<string, unknown>;
  if (!Array.isArray(files) || !Array.isArray(sources) || files.some((file) => typeof file !== 'string')) return params;
  const count = files.length + sources.length;
  if (count === 0 || count > LIMITS.sources) return params;

  const root = (await rootOf(folder)) ?? folder;
  const anchored = [];
  for (const source of sources) anchored.push(await anchoredIfHere(root, source as Partial<Source> | null));
  for (const file of files as string[]) {
    const isFromRoot = existsSync(resolve(root, parseFileReference(file).path));
    anchored.push(await fileSource(isFromRoot ? root : folder, file));
  }
  return { ...params, arguments: { ...others, sources: anchored } };
}

/** A source that cites something outside this working tree is returned unchanged. */
async function anchoredIfHere(root: string, source: Partial<Source> | null): Promise<unknown> {
  const { path, startLine, endLine, commit, repository, fingerprint } = source ?? {};
  const hasPlainLines = [startLine, endLine].every((line) => line === undefined || Number.isInteger(line));
  if (typeof path !== 'string' || commit || fingerprint || !hasPlainLines) return source;
  try {
    const anchored = await anchoredSource(root, { path, startLine, endLine });
    return repository && repository !== anchored.repository ? source : { ...source, ...anchored };
  } catch (error) {
    if (hasCode(error, 'invalid_input')) return source;
    throw error;
  }
}
