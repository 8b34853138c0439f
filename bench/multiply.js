import { query } from '../test/support/stores.js';

const TABLES = ['versions', 'postings', 'vectors'];
/** A copy's vector is its original's plus one of these, which leaves a cosine of about 0.9 between them. */
const NOISE = { kinds: 1009, width: 0.085 };

/**
 * Grows the one project of a store to `copies` times its first `size` memories, in SQL: through the API a million would
 * take an hour. Every term then grows with the store, which is the worst case for BM25. The memory service must be stopped.
 */
export async function multiply(url, size, copies) {
  const [{ have }] = await query(url, `SELECT (count(*) / ${size})::int AS have FROM memory.versions`);
  // What a measurement wrote would take the docs of the next copies.
  for (const table of [...TABLES, 'jobs']) await query(url, `DELETE FROM memory.${table} WHERE doc > ${have * size}`);
  const indexes = await query(
    url,
    `SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition FROM pg_index
     WHERE indrelid = ANY ('{${TABLES.map((table) => `memory.${table}`)}}'::regclass[]) AND NOT indisunique`,
  );
  const changed = {
    doc: `doc + copy * ${size}`,
    sequence: `sequence + copy * ${size}`,
    id: `id || copy`,
    content_hash: `md5(content_hash || copy)`,
    embedding: `l2_normalize(embedding + (SELECT noise FROM noises WHERE kind = (doc * 31 + copy) % ${NOISE.kinds}))`,
  };
  await query(
    url,
    `DROP INDEX ${indexes.map(({ name }) => name)}; SELECT setseed(0);
    CREATE TABLE noises (kind integer PRIMARY KEY, noise vector);
    INSERT INTO noises SELECT kind, array_agg((random() - 0.5) * ${NOISE.width})::vector
    FROM generate_series(0, ${NOISE.kinds}) AS kind, generate_series(1, 384) GROUP BY kind`,
  );
  await Promise.all(
    TABLES.map(async (table) => {
      const columns = await query(
        url,
        `SELECT attname AS name FROM pg_attribute WHERE attrelid = 'memory.${table}'::regclass AND attnum > 0 AND attname <> 'key'`,
      );
      const names = columns.map(({ name }) => name);
      await query(
        url,
        `INSERT INTO memory.${table} (${names}) SELECT ${names.map((name) => changed[name] ?? name)}
         FROM generate_series(${have}, ${copies - 1}) AS copy, memory.${table} WHERE doc <= ${size}`,
      );
      for (const { definition } of indexes.filter(({ definition }) => definition.includes(`memory.${table} `)))
        await query(url, definition);
      await query(url, `VACUUM ANALYZE memory.${table}`);
    }),
  );
  await query(
    url,
    `DROP TABLE noises; UPDATE memory.vector_changes SET bulk = true;
     UPDATE memory.projects SET (active_count, total_length, last_sequence) = (SELECT count(*), sum(length), max(sequence) FROM memory.versions);
     SELECT setval(pg_get_serial_sequence('memory.versions', 'doc'), max(doc)) FROM memory.versions`,
  );
  await query(url, 'CHECKPOINT');
}
