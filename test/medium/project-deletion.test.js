import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';

const { api, sql } = useServices({ services: ['memory', 'agents', 'evals', 'loops', 'mcp-gateway'] });

/** These tables keep their rows, for the reason given. */
const KEPT = {
  'memory.vector_changes': 'It tells Qdrant to drop the vectors, and is emptied when that is done.',
  'platform.model_spend': "What a project spent still counts towards the day's budget.",
};

test("deleting a project deletes from every table that has a project's id", async () => {
  const project = api.project();
  await project.add('Deploys go out on Tuesdays');
  // A table that a foreign key empties needs no code.
  const tables = await sql(
    `SELECT attrelid::regclass::text AS name FROM pg_attribute JOIN pg_stat_user_tables ON relid = attrelid WHERE attname = 'project_id'
     AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND confdeltype = 'c')`,
  );
  await sql('CREATE TABLE deleted_from (name text)');
  await sql(`CREATE FUNCTION note_delete() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO deleted_from VALUES (TG_RELID::regclass); RETURN NULL; END $$`);
  // A trigger for each statement fires even if the table is empty, so a new table needs no row here.
  for (const { name } of tables)
    await sql(`CREATE TRIGGER note_delete AFTER DELETE ON ${name} FOR EACH STATEMENT EXECUTE FUNCTION note_delete()`);

  await project.delete(`?confirm=${project.slug}`);
  await eventually(async () => (await sql('SELECT FROM memory.outbox')).length === 0);
  const deleted = (await sql('SELECT name FROM deleted_from')).map(({ name }) => name);
  const untouched = tables.map(({ name }) => name).filter((name) => !deleted.includes(name));
  expect(untouched.sort()).toEqual(Object.keys(KEPT).sort());
});
