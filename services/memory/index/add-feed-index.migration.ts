import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddFeedIndex1799000002000 implements MigrationInterface {
  name = 'AddFeedIndex1799000002000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- A process follows a project's versions in the order of their docs.
      CREATE INDEX versions_feed_idx ON memory.versions (project_id, doc);

      -- Every search asks this. Until a grown table has been analysed, Postgres would rather sort a project's rows than walk an index.
      -- Comparing (project_id, doc) as a row keeps it from walking the primary key through other projects.
      CREATE FUNCTION memory.feed_head(project integer, in_space integer, OUT last_doc bigint, OUT last_vector_key bigint)
      LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_incremental_sort = off SET plan_cache_mode = force_generic_plan AS $$ BEGIN
        last_doc := coalesce((SELECT doc FROM memory.versions WHERE (project_id, doc) > (project, 0) AND project_id <= project
                              ORDER BY project_id DESC, doc DESC LIMIT 1), 0);
        last_vector_key := coalesce((SELECT key FROM memory.vectors WHERE project_id = project AND space = in_space
                                     ORDER BY key DESC LIMIT 1), 0);
      END $$;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP FUNCTION memory.feed_head; DROP INDEX memory.versions_feed_idx');
  }
}
