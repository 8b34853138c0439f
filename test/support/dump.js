/** This statement gives every row of every table as one text. */
export const DUMP = `SELECT string_agg(query_to_xml(format('SELECT entry::text FROM %I.%I AS entry', schemaname, relname), true, false, '')::text, '' ORDER BY schemaname, relname) AS dump FROM pg_stat_user_tables`;
