import { apiOf, behaviour, shared } from '../support/api.js';
import { loopOf } from '../support/loops.js';
import { PLACE, SENTENCE, teamOf, transcriptOf, triage, uploadEntries } from '../support/purge.js';
import { cliFor, createRepository } from '../support/shell.js';

behaviour('a purge', () => {
  const api = apiOf();

  test("erases a run's payload and output, and its trigger", async () => {
    const { project } = await teamOf(api);
    const [run, other] = [
      await triage(project, 'the quokka escaped', { reason: 'Quokka' }),
      await triage(project, 'no disk'),
    ];
    expect(JSON.stringify(run.output)).toContain('quokka');

    const { copies } = await project.post('/purge', { match: 'QUOKKA' });
    const erased = await api.get(`/v1/loops/runs/${run.id}`);
    expect(JSON.stringify([erased, await project.get('/loop-triggers')])).not.toMatch(/quokka/i);
    expect(erased.trigger.payload.log).toContain('Error: the [PURGED] escaped');
    expect((await api.get(`/v1/loops/runs/${other.id}`)).output).toEqual(other.output);
    expect(copies).toEqual({ runs: 1, triggers: 1, workspaces: 0 });
  });

  test('erases the text from workspaces and from what resume prints', async () => {
    const { project, colleague } = await teamOf(api);
    await colleague.post('/workspaces', { ...PLACE, agentSessionId: 'a', task: 'Count quokkas', branch: 'quokka' });
    await colleague.post('/workspaces/finish', { ...PLACE, agentSessionId: 'b', summary: 'The quokka is fed' });
    const resume = async () =>
      (await cliFor(shared[globalThis.MODE], { MEMORY_PROJECT: project.slug })(['resume'])).stdout;
    expect(await resume()).toContain('The quokka is fed');

    await project.post('/purge', { match: 'quokka' });
    expect(await resume()).toContain('The [PURGED] is fed');
    expect(JSON.stringify(await project.get('/workspaces?status=all'))).not.toContain('quokka');
  });

  test.each(['id', 'tag'])("by %s erases each version's text where it is quoted without the id", async (by) => {
    const { project, colleague } = await teamOf(api);
    const { id } = await project.add(SENTENCE, { tags: ['zoo'] });
    await project.patch(`/memories/${id}`, { text: 'Never feed the quokka' });
    const session = await uploadEntries(colleague, [
      `Remember: ${SENTENCE}.`,
      'never feed\nthe quokka',
      'A trip to the zoo',
    ]);
    await colleague.post('/workspaces', { ...PLACE, task: SENTENCE });
    await triage(project, SENTENCE);

    const { copies } = await project.post('/purge', by === 'id' ? { id } : { tag: 'zoo' });
    expect(await transcriptOf(colleague, session.id)).toEqual(['Remember: [PURGED].', '[PURGED]', 'A trip to the zoo']);
    expect(copies).toEqual({ runs: 1, triggers: 1, workspaces: 1 });
  });

  describe.each(['match', 'id', 'tag'])('by %s keeps the text out of', (by) => {
    let project, agent, exported, memory;
    beforeAll(async () => {
      ({ project, agent } = await teamOf(api));
      const files = {
        'zoo.md': `# Zoo\n\n${SENTENCE}, and keep its water fresh all day.\n`,
        'ci.md': '# CI\n\nThe pipeline runs the smoke tests before each deploy.\n',
      };
      memory = cliFor(shared[globalThis.MODE], { MEMORY_PROJECT: project.slug }, await createRepository({ files }));
      await memory.json(['ingest']);
      const { id } = await project.add(SENTENCE, { tags: ['zoo'] });
      const section = (await project.get('/memories')).memories.find(({ text }) => text.includes('water'));
      await project.patch(`/memories/${section.id}`, { tags: ['zoo'] });
      exported = JSON.stringify(await memory.json(['export']));
      const selectors = { match: [{ match: 'quokka' }], id: [{ id }, { id: section.id }], tag: [{ tag: 'zoo' }] };
      for (const selector of selectors[by]) await project.post('/purge', selector);
    });
    const stored = async () => JSON.stringify([await project.get('/export'), await project.proposals()]);

    test('the next ingest', async () => {
      expect(await memory.json(['ingest'])).toMatchObject({ added: 0, refused: 1 });
      expect(await stored()).not.toContain('quokka');
    });

    test('an import of an earlier export', async () => {
      expect(await memory.json(['import', '-'], { input: exported })).toMatchObject({ imported: 0, purged: 2 });
      expect(await stored()).not.toContain('quokka');
    });

    test("an agent's writes, edits and proposals", async () => {
      const [refused, kept] = await agent.addAll([SENTENCE, 'The keeper comes on Mondays']);
      expect(refused.error.detail).toContain('memory purge --lift x_');
      const action = { type: 'add', memory: { text: SENTENCE } };
      expect((await agent.try('PATCH', `/memories/${kept.id}`, { text: SENTENCE })).status).toBe(409);
      expect((await agent.try('POST', '/proposals', { action, reason: 'x' })).status).toBe(409);
      expect(await stored()).not.toContain('quokka');
    });

    test('later transcripts, workspaces, triggers and logged queries', async () => {
      const { id } = await uploadEntries(project, [SENTENCE]);
      const run = await triage(project, SENTENCE);
      await project.search(`pipeline runs the smoke tests before each deploy ${SENTENCE}`);
      const activity = JSON.stringify(await project.get('/activity'));
      expect(activity).toContain('smoke tests');
      const later = [
        await transcriptOf(project, id),
        await project.post('/workspaces', { ...PLACE, task: SENTENCE }),
        run,
        activity,
      ];
      for (const shown of later.map((value) => JSON.stringify(value))) {
        expect(shown).toContain('[PURGED]');
        expect(shown).not.toContain('quokka');
      }
    });
  });

  test('of a word that is also a status leaves every record readable', async () => {
    const { project } = await teamOf(api);
    const run = await triage(project, 'active manual prompt');
    await loopOf(project).enable({ reason: 'active' });
    await project.post('/workspaces', { ...PLACE, task: 'active' });
    const { id } = await uploadEntries(project, ['prompt']);
    for (const match of ['active', 'manual', 'prompt']) await project.post('/purge', { match });
    expect((await project.get('/workspaces')).workspaces).toMatchObject([{ status: 'active', task: '[PURGED]' }]);
    expect((await api.get(`/v1/loops/runs/${run.id}`)).triggerType).toBe('manual');
    expect(await transcriptOf(project, id)).toEqual(['[PURGED]']);
  });

  describe('in the CLI', () => {
    const seen = {};
    let project, agent, colleague, memory, stdout, purgeId;

    beforeAll(async () => {
      ({ project, agent, colleague } = await teamOf(api));
      await project.add(SENTENCE);
      await project.post('/workspaces', { ...PLACE, task: 'Count quokkas' });
      memory = cliFor(shared[globalThis.MODE], { MEMORY_PROJECT: project.slug });
      ({ stdout } = await memory(['purge', '--match', 'quokka']));

      [, purgeId] = /--lift (x_\w+)/.exec(stdout);
      seen.colleagueStatus = (await colleague.try('POST', `/purges/${purgeId}/lift`, {})).status;
      seen.otherProjectStatus = (await api.project().try('POST', `/purges/${purgeId}/lift`, {})).status;
    });

    test('prints what it erased', () => {
      expect(stdout).toMatch(
        /^Purged 1 memory\.\n- m_\w+\s*\nAlso erased the text from:\n- 1 workspace\n- any transcript/,
      );
    });

    test('prints what is out of its reach', () => {
      expect(stdout).toContain('Out of reach:\n- exports and backups');
      expect(stdout).toContain(globalThis.MODE === 'embedded' ? "- the store's files" : "- Postgres's files");
    });

    test('cannot be lifted by a writer, or from another project', () => {
      expect(seen.colleagueStatus).toBe(403);
      expect(seen.otherProjectStatus).toBe(404);
    });

    test('lets the text be written again once it is lifted', async () => {
      await memory.json(['purge', '--lift', purgeId]);
      expect((await agent.add(SENTENCE)).status).toBe('active');
    });
  });
});
