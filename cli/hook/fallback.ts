import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { remoteOf } from '#checkout/identity';
import { claude } from '../adapters/claude/index.ts';
import { repositories } from '../agents/repositories.ts';
import type { HookEvent } from './event.ts';

const hasOurHooks = (file: string): boolean =>
  existsSync(file) && /memory(?:\.js'?)? hook\b/.test(readFileSync(file, 'utf8'));

/**
 * Claude Code loads a repository's hooks only if it is started at the root, so the user's settings or the plugin hold a
 * fallback hook. That hook acts only in a repository that was set up, and only if no nearer hook of ours is loaded.
 */
export async function isNeeded(fallback: string, { folder }: HookEvent): Promise<boolean> {
  const started = process.env.CLAUDE_PROJECT_DIR ?? folder;
  const nearer = [claude.hooks!.file, claude.hooks!.localFile!].map((name) => join(started, name));
  const userFile = claude.hooks!.userFile!();
  if (nearer.filter((file) => file !== userFile).some(hasOurHooks)) return false;
  if (fallback === 'plugin' && hasOurHooks(userFile)) return false;
  const remote = await remoteOf(started);
  return !!remote && !!repositories()[remote]?.agents.includes('claude');
}
