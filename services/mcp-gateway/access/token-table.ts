import type { Token } from '#contracts';
import { isoTime, type Sql } from '#platform/database/database';

/** `clauses` is what follows WHERE, and calls the table `token`. */
export function selectTokens(sql: Sql, clauses: string, values: unknown[]): Promise<Token[]> {
  const revokedAt = `(SELECT min(revoked_at) FROM gateway.tokens WHERE id = ANY (token.ancestors || token.id))`;
  return sql.query<Token>(
    `SELECT id, name, person, kind, global_role AS "globalRole", user_model AS "userModel",
       (SELECT coalesce(json_agg(json_build_object('projectId', project_id, 'project', project, 'role', role) ORDER BY project), '[]')
        FROM gateway.grants WHERE token_id = token.id) AS grants,
       ${isoTime('created_at')} AS "createdAt", ${isoTime('expires_at')} AS "expiresAt", ${isoTime(revokedAt)} AS "revokedAt"
     FROM gateway.tokens token WHERE ${clauses}`,
    values,
  );
}
