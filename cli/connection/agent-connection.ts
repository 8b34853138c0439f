import { hostname } from 'node:os';
import { agentsRole } from '#contracts/access';
import { hasCode } from '#contracts/errors';
import { connectionTo, type Connection } from './connect.ts';
import { readHomeFile, writeHomeFile } from './home.ts';

const AGENT_TOKEN_FILE = 'agent-token.json';

/** Connects with an agent's token, which is derived once from the person's and has at most the writer role. */
export async function asAgent(own: Connection): Promise<Connection> {
  const caller = await own.client.whoAmI({});
  if (caller.kind === 'agent') return own;
  const saved = savedAgent(own);
  if (saved && (await isValid(saved))) return saved;

  const { token } = await own.client.createToken({
    name: `agents on ${hostname()}`.slice(0, 100),
    kind: 'agent',
    userModel: true,
    globalRole: caller.globalRole && agentsRole(caller.globalRole),
    grants: caller.grants.map(({ project, role }) => ({ project, role: agentsRole(role) })),
  });
  writeHomeFile(AGENT_TOKEN_FILE, { derivedFrom: endOf(own), token });
  return connectionTo({ ...own, token });
}

/** Connects with the saved agent's token, without checking whether it has been revoked. */
export function savedAgent(own: Connection): Connection | undefined {
  const saved = readHomeFile<{ derivedFrom: string; token: string }>(AGENT_TOKEN_FILE);
  return saved?.derivedFrom === endOf(own) ? connectionTo({ ...own, token: saved.token }) : undefined;
}

/**
 * The last characters are enough to tell two tokens apart, and loading a hash function would cost a hook a tenth of its
 * time.
 */
const endOf = ({ token }: Connection): string => token.slice(-8);

async function isValid({ client }: Connection): Promise<boolean> {
  try {
    await client.whoAmI({});
    return true;
  } catch (error) {
    if (hasCode(error, 'unauthenticated')) return false;
    throw error;
  }
}
