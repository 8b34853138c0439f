import { Grant, type Caller, type Role, type Token } from '#contracts';
import { onlyRow, type Repositories, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { StoredGrant, type StoredToken } from './entities.ts';

/** A token counts as revoked from the first revocation of itself or of any of its ancestors. */
const SELECT_TOKENS = `
  SELECT id, name, person, kind, global_role AS "globalRole", user_model AS "userModel",
    (SELECT coalesce(json_agg(json_build_object('projectId', project_id, 'project', project, 'role', role) ORDER BY project), '[]')
     FROM gateway.grants WHERE token_id = token.id) AS grants,
    created_at AS "createdAt", expires_at AS "expiresAt",
    (SELECT min(revoked_at) FROM gateway.tokens WHERE id = ANY (token.ancestors || token.id)) AS "revokedAt",
    last_used_at AS "lastUsedAt"
  FROM gateway.tokens token`;
const UNEXPIRED = 'coalesce(expires_at > now(), true)';
/**
 * A global admin manages every token, and anyone else their own and its descendants. `managerOf` supplies $1 and $2.
 */
const MANAGED_BY_CALLER = '($1 OR $2 = ANY (ancestors || id))';

const Grants = Grant.array();

type TokenRow = Omit<StoredToken, 'secretHash' | 'ancestors'> & { grants: unknown };

export const isAdmin = (caller: Caller): boolean => caller.globalRole === 'admin';
const managerOf = (caller: Caller): unknown[] => [isAdmin(caller), caller.tokenId];

function tokenOf(row: TokenRow): Token {
  return {
    ...row,
    grants: parseStored(Grants, row.grants, 'Token.grants'),
    createdAt: row.createdAt.toISOString(),
    expiresAt: row.expiresAt?.toISOString() ?? null,
    revokedAt: row.revokedAt?.toISOString() ?? null,
    lastUsedAt: row.lastUsedAt?.toISOString() ?? null,
  };
}

export async function tokenBySecretHash(sql: Sql, secretHash: string): Promise<Token | undefined> {
  const [row] = await sql.query<TokenRow>(`${SELECT_TOKENS} WHERE secret_hash = $1`, [secretHash]);
  return row && tokenOf(row);
}

/** The token must exist. */
export async function tokenById(sql: Sql, id: string): Promise<Token> {
  return tokenOf(onlyRow(await sql.query<TokenRow>(`${SELECT_TOKENS} WHERE id = $1`, [id])));
}

export async function tokensOfPerson(sql: Sql, person: string): Promise<Token[]> {
  return (await sql.query<TokenRow>(`${SELECT_TOKENS} WHERE person = $1`, [person])).map(tokenOf);
}

export async function tokensManagedBy(sql: Sql, caller: Caller): Promise<Token[]> {
  const rows = await sql.query<TokenRow>(
    `${SELECT_TOKENS} WHERE ${MANAGED_BY_CALLER} ORDER BY created_at`,
    managerOf(caller),
  );
  return rows.map(tokenOf);
}

/** Finds the tokens that are neither expired nor revoked, by person and then oldest first. */
export async function validTokens(sql: Sql): Promise<Token[]> {
  const rows = await sql.query<TokenRow>(`${SELECT_TOKENS} WHERE ${UNEXPIRED} ORDER BY person, created_at`);
  return rows.filter(({ revokedAt }) => !revokedAt).map(tokenOf);
}

/** Finds the person's valid tokens of this name that were not derived from another. */
export async function validRootTokens(sql: Sql, person: string, name: string): Promise<Token[]> {
  const rows = await sql.query<TokenRow>(
    `${SELECT_TOKENS} WHERE person = $1 AND name = $2 AND ancestors = '{}' AND revoked_at IS NULL AND ${UNEXPIRED}`,
    [person, name],
  );
  return rows.map(tokenOf);
}

/** Returns whether the caller manages such a token. One that was revoked before keeps that time. */
export async function revokeManagedToken(sql: Sql, caller: Caller, id: string): Promise<boolean> {
  const revoked = await sql.query(
    `UPDATE gateway.tokens SET revoked_at = coalesce(revoked_at, now()) WHERE ${MANAGED_BY_CALLER} AND id = $3 RETURNING 1`,
    [...managerOf(caller), id],
  );
  return revoked.length > 0;
}

/** Returns how many tokens it revoked. */
export async function revokeTokensOfPerson(sql: Sql, person: string): Promise<number> {
  const revoked = await sql.query(
    `UPDATE gateway.tokens SET revoked_at = now() WHERE person = $1 AND revoked_at IS NULL AND ${UNEXPIRED} RETURNING 1`,
    [person],
  );
  return revoked.length;
}

export async function setGrant(
  sql: Repositories,
  tokenId: string,
  project: { id: number; slug: string },
  role: Role | null,
): Promise<void> {
  const grants = sql.repository(StoredGrant);
  await grants.delete({ tokenId, projectId: project.id });
  if (role) await grants.insert({ tokenId, projectId: project.id, project: project.slug, role });
}
