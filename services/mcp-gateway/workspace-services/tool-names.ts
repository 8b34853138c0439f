import { MCP_NAMESPACE_MARK } from '#contracts/mcp';
import { sha256 } from '#contracts/sha256';

/** Models take names of 64 characters, and clients put a prefix of their own before ours. */
const LONGEST = 50;
const HASH_LENGTH = 8;

/** A name that a model would refuse is mended, and gets a hash that keeps it apart from its neighbours. */
export function namespaced(service: string, tool: string): string {
  const name = service + MCP_NAMESPACE_MARK + tool;
  const mended = name.replace(/[^\w-]/g, '_');
  if (mended === name && name.length <= LONGEST) return name;
  return `${mended.slice(0, LONGEST - HASH_LENGTH - 1)}_${sha256(tool).slice(0, HASH_LENGTH)}`;
}
