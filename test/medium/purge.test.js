import { Database } from '#platform/database/database';
import { AdoptPurges1798300002000 } from '../../services/memory/purge/adopt-purges.migration.ts';
import { eventually } from '../support/processes.js';
import { PLACE, SENTENCE, teamOf, transcriptOf, uploadEntries } from '../support/purge.js';
import { useServices } from '../support/services.js';

describe('a purge', () => {
  const server = useServices({ services: ['memory', 'agents', 'loops', 'mcp-gateway'] });
  const { api } = server;

  describe("that erased a workspace's paths", () => {
    const seen = {};
    let id, coworkers;

    beforeAll(async () => {
      const { project, colleague } = await teamOf(api);
      const theirs = { ...PLACE, worktreePath: '/quokka', agentSessionId: 'a' };
      ({ id } = await colleague.post('/workspaces', theirs));
      await colleague.post('/workspaces/edits', { ...theirs, paths: ['src/quokka.ts'] });
      await project.post('/purge', { match: 'quokka' });

      ({ coworkers } = await project.post('/workspaces/edits', {
        ...PLACE,
        agentSessionId: 'b',
        paths: ['src/quokka.ts'],
      }));
      seen.reportedId = (await colleague.post('/workspaces', theirs)).id;
      seen.status = (await project.post(`/workspaces/${id}/finish`, {})).status;
    });

    test('leaves it able to collide', () => {
      expect(coworkers).toMatchObject([{ id, worktreePath: '/[PURGED]', files: [{ path: 'src/[PURGED].ts' }] }]);
    });

    test('leaves it known to its agent', () => {
      expect(seen.reportedId).toBe(id);
    });

    test('leaves it able to finish', () => {
      expect(seen.status).toBe('completed');
    });
  });

  describe("of a word in another person's transcript", () => {
    const replies = [];
    const seen = {};

    beforeAll(async () => {
      seen.afterDryRun = [];
      seen.afterPurge = [];
      for (const text of ['My Quokka is ill', 'My wombat is ill']) {
        const { project, colleague } = await teamOf(api);
        const { id } = await uploadEntries(colleague, [text]);
        const dry = await project.post('/purge', { match: 'quokka', dryRun: true });
        seen.afterDryRun.push(await transcriptOf(colleague, id));
        replies.push([dry, { ...(await project.post('/purge', { match: 'quokka' })), purgeId: null }]);
        seen.afterPurge.push(await transcriptOf(colleague, id));
      }
    });

    test('leaves it alone in a dry run', () => {
      expect(seen.afterDryRun).toEqual([['My Quokka is ill'], ['My wombat is ill']]);
    });

    test('erases the word', () => {
      expect(seen.afterPurge).toEqual([['My [PURGED] is ill'], ['My wombat is ill']]);
    });

    test('answers the same whether or not the transcript held it', () => {
      expect(replies[0]).toEqual(replies[1]);
    });
  });

  describe('in a dry run', () => {
    const seen = {};
    let project, as;

    beforeAll(async () => {
      ({ project, as } = await teamOf(api));
      await project.post('/workspaces', { ...PLACE, task: 'Count quokkas' });
      const dryRun = { match: 'quokka', dryRun: true };
      seen.copies = (await project.post('/purge', dryRun)).copies;
      seen.copiesForReader = (await (await as({ globalRole: 'reader' })).post('/purge', dryRun)).copies;
    });

    test('counts the copies', () => {
      expect(seen.copies).toEqual({ runs: 0, triggers: 0, workspaces: 1 });
    });

    test('counts none for someone who may not purge', () => {
      expect(seen.copiesForReader).toEqual({});
    });

    test('changes no copy', async () => {
      expect((await project.get('/workspaces')).workspaces[0].task).toBe('Count quokkas');
    });
  });

  test("leaves another project's text alone", async () => {
    const [{ project }, { project: other, agent }] = [await teamOf(api), await teamOf(api)];
    const { id } = await uploadEntries(other, [SENTENCE]);
    await project.post('/purge', { match: 'quokka' });
    expect(await transcriptOf(other, id)).toEqual([SENTENCE]);
    expect((await agent.add(SENTENCE)).status).toBe('active');
  });

  test('of one of two equal memories does not keep their text out', async () => {
    const { project, agent } = await teamOf(api);
    const [copy] = await project.addAll(['a', 'b'].map((externalId) => ({ text: SENTENCE, externalId })));
    await project.post('/purge', { id: copy.id });
    expect((await agent.add(`${SENTENCE} and at dusk`)).status).toBe('active');
  });

  test('blocks only those lessons of a transcript that hold its text', async () => {
    const { project } = await teamOf(api);
    await project.post('/purge', { match: 'quokka' });
    const entries = ['quokka', 'wombat'].map((animal, index) => ({
      id: animal,
      kind: 'prompt',
      line: index + 1,
      at: null,
      text: `Remember that we never deploy the ${animal} service on Fridays.`,
    }));
    const { proposals } = await project.post('/reflections', { entries });
    expect(proposals.map(({ text }) => text)).toEqual([expect.stringContaining('wombat')]);
  });

  test('still tells a repeated trigger from a new one', async () => {
    const { project } = await teamOf(api);
    const route = (dedupeKey) =>
      project.post('/loop-triggers', { type: 'ci_failed', payload: { log: 'x' }, dedupeKey });
    await route('quokka-1');
    await project.post('/purge', { match: 'quokka' });
    expect((await route('quokka-1')).duplicate).toBe(true);
    expect((await route('quokka-2')).duplicate).toBe(false);
  });

  test('lets a person write the text anew', async () => {
    const { project } = await teamOf(api);
    await project.post('/purge', { match: 'quokka' });
    expect((await project.add(SENTENCE)).text).toBe(SENTENCE);
  });

  test('finds a text that a memory wraps over two lines', async () => {
    const project = api.project();
    const { id } = await project.add('Feed the spotted\n  quokka at noon', { summary: 'Feeding times' });
    expect((await project.post('/purge', { match: 'spotted quokka' })).memoryIds).toEqual([id]);
  });

  describe('in its own record', () => {
    const seen = {};
    let purgeId;

    beforeAll(async () => {
      const { project } = await teamOf(api);
      ({ purgeId } = await project.post('/purge', { match: 'numbat' }));
      seen.records = await server.sql('SELECT FROM platform.purges WHERE id = $1', [purgeId]);
      seen.dump = await server.dump();
      await project.delete(`?confirm=${project.slug}`);
    });

    test('holds its text in no table in clear', () => {
      expect(seen.records).toHaveLength(1);
      expect(seen.dump).not.toMatch(/numbat/i);
    });

    test('goes with its project', async () => {
      expect(await server.sql('SELECT FROM platform.purges WHERE id = $1', [purgeId])).toEqual([]);
    });
  });

  test('of an earlier release, whose event was lost, is carried out after the upgrade', async () => {
    const { project } = await teamOf(api);
    const session = await uploadEntries(project, ['m_0123456789ab Feed the bilby']);
    await server.sql(
      `INSERT INTO memory.activity (project_id, at, level, kind, actor, memory_ids)
       SELECT id, now(), 'info', 'memory.purged', 'owner', '{m_0123456789ab}' FROM memory.projects WHERE slug = $1`,
      [project.slug],
    );
    const migration = new AdoptPurges1798300002000();
    await server.get(Database).transaction(async (sql) => {
      await migration.down(sql);
      await migration.up(sql);
    });
    await eventually(async () => (await transcriptOf(project, session.id))[0] === '[PURGED]');
  });
});
