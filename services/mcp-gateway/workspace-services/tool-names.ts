import { MCP_NAMESPACE_MARK } from '#contracts/mcp';
import { sha256 } from '#contracts/sha256';

/** Models take names of 64 characters, and clients put a prefix of their own before ours. */
const MAX_LENGTH = 50;
const HASH_LENGTH = 8;

/** A name that a model would refuse is rewritten, and gets a hash so that it stays unique. */
export function namespaced(service: string, tool: string): string {
  const name = service + MCP_NAMESPACE_MARK + tool;
  const sanitised = name.replace(/[^\w-]/g, '_');
  if (sanitised === name && name.length <= MAX_LENGTH) return name;
  return `${sanitised.slice(0, MAX_LENGTH - HASH_LENGTH - 1)}_${sha256(tool).slice(0, HASH_LENGTH)}`;
}
