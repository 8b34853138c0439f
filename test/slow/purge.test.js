import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, describeIn, uniqueName } from '../support/api.js';
import { deploy, IN_TWO, startServer } from '../support/deployment.js';
import { loopOf } from '../support/loops.js';
import { eventually, stop } from '../support/processes.js';
import { filesHolding, PLACE, transcriptOf, triage, uploadEntries } from '../support/purge.js';
import { cliWith } from '../support/shell.js';
import { query } from '../support/stores.js';

/** Puts a word into every kind of record that holds users' text. */
async function spread(api, project, word) {
  await project.add('A neighbour that stays');
  const { id } = await project.add(`Always feed ${word} at noon`, { tags: [word], thread: word });
  await project.patch(`/memories/${id}`, { text: `Feed ${word} at dusk` });
  await project.addAll(Array.from({ length: 50 }, (_, index) => `Enclosure ${index} holds a ${word}`));
  await project.post('/proposals', { action: { type: 'add', memory: { text: `Pet the ${word}` } }, reason: word });
  await project.search(`feed ${word}`);
  const colleague = (await api.issue({ person: uniqueName(), globalRole: 'writer' })).project(project.slug);
  await uploadEntries(colleague, [`My ${word} is ill`], { branch: word });
  const changes = [{ path: `${word}.ts`, kind: 'added', dirty: true, commits: [], baseBlob: null, ranges: null }];
  await colleague.post('/workspaces', { ...PLACE, worktreePath: `/${word}`, task: word, branch: word, changes });
  await colleague.post('/workspaces/finish', { ...PLACE, summary: `The ${word} is fed` });
  const run = await triage(project, `the ${word} escaped`, { reason: word });
  await api.post(`/v1/loops/runs/${run.id}/feedback`, { rating: 'useful', note: word });
  await loopOf(project).enable({ reason: word });
  await project.post('/loop-triggers', {
    type: 'ci_failed',
    subject: word,
    dedupeKey: word,
    payload: { [word]: [word] },
  });
  await colleague.post('/suggestions', { query: `Please translate ${word} into Finnish`, promptOf: 'x' });
  await colleague.get('/usage');
  await project.indexed();
}

describe('a purge in an embedded store', () => {
  let deployment, project, memory;
  const snapshots = () => join(deployment.home, 'snapshots');
  const api = () => apiOf(deployment);
  beforeAll(async () => {
    deployment = await deploy('embedded');
    project = api().project();
    memory = cliWith({ MEMORY_HOME: deployment.home, MEMORY_PROJECT: project.slug });
  });
  afterAll(() => deployment.remove());
  const start = async () => {
    await deployment.start();
    project = api().project(project.slug);
  };

  describe('of a word that is in every kind of record', () => {
    const seen = {};
    let places;

    beforeAll(async () => {
      await spread(api(), project, 'quokka');
      // A start gathers the planner's statistics, which hold samples of the text.
      await deployment.stop();
      cpSync(join(deployment.home, 'data'), join(snapshots(), '2020-01-01'), { recursive: true });
      await start();
      await eventually(() => readdirSync(snapshots()).filter((name) => /^\d/.test(name)).length === 2);
      await project.add('One more quokka');
      writeFileSync(join(deployment.home, 'history.json'), JSON.stringify(['search Quokka', 'stats']));
      appendFileSync(
        join(deployment.home, 'server.log'),
        `${JSON.stringify({ level: 'warn', msg: 'bad input: quokka' })}\n`,
      );
      places = [/^data\/base\//, /^data\/pg_wal\//, /^snapshots\/2020/, /^history/, /^server\.log/];
      seen.filesBefore = filesHolding(deployment.home, 'quokka');

      await memory.json(['purge', '--match', 'quokka']);
      seen.filesAfter = filesHolding(deployment.home, 'quokka');

      await project.add('Written after the purge');
      await deployment.stop('SIGKILL');
      await start();
      seen.textsAfterCrash = (await project.get('/memories')).memories.map(({ text }) => text);
      await deployment.stop();
      seen.filesAfterCrash = filesHolding(deployment.home, 'quokka');
      rmSync(join(deployment.home, 'data'), { recursive: true });
      cpSync(join(snapshots(), readdirSync(snapshots())[0]), join(deployment.home, 'data'), { recursive: true });
      await start();
      seen.fromSnapshot = await project.texts('neighbour');
    });

    test('leaves the word in no byte of the home', () => {
      expect(seen.filesBefore).toEqual(expect.arrayContaining(places.map((place) => expect.stringMatching(place))));
      expect(seen.filesAfter).toEqual([]);
    });

    test('holds through a crash', () => {
      expect(seen.textsAfterCrash).toEqual(['Written after the purge', 'A neighbour that stays']);
      expect(seen.filesAfterCrash).toEqual([]);
    });

    test('leaves a snapshot that opens', () => {
      expect(seen.fromSnapshot).toEqual(['A neighbour that stays']);
    });
  });

  test("by id leaves the memory's words in no byte of the home", async () => {
    const { id } = await project.add('The wombat sleeps in the server room');
    await project.search('where the wombat sleeps');
    await uploadEntries(project, ['I hear the wombat sleeps in the server room']);
    await project.indexed();
    await memory.json(['purge', '--id', id]);
    expect(filesHolding(deployment.home, 'wombat')).toEqual([]);
  });

  describe('whose files cannot be rewritten', () => {
    const seen = {};

    beforeAll(async () => {
      await project.add('The bilby digs');
      appendFileSync(join(deployment.home, 'server.log'), 'bilby\n');
      rmSync(snapshots(), { recursive: true });
      writeFileSync(snapshots(), '');
      seen.output = (await memory(['purge', '--match', 'bilby'])).stdout;
      await deployment.stop();
      seen.filesAtFirst = filesHolding(deployment.home, 'bilby');
      rmSync(snapshots());
      await start();
      await eventually(() => !readFileSync(join(deployment.home, 'server.log'), 'utf8').includes('bilby'));
      await deployment.stop();
      seen.filesAfterStart = filesHolding(deployment.home, 'bilby');
    });

    test('says that the text is not erased yet', () => {
      expect(seen.output).toContain("Not erased yet:\n- the store's files");
      expect(seen.filesAtFirst).toContain('server.log');
    });

    test('is finished by the next start', () => {
      expect(seen.filesAfterStart).toEqual([]);
    });
  });
});

describeIn('cluster', 'a purge in a cluster', () => {
  test('leaves the word in no row of any table', async () => {
    const deployment = await deploy('cluster', {}, IN_TWO);
    try {
      const api = apiOf(deployment);
      const project = api.project();
      await spread(api, project, 'quokka');
      await project.post('/purge', { match: 'quokka' });
      const dump = await deployment.dump();
      expect(dump).toContain('A neighbour that stays');
      expect(dump).not.toMatch(/quokka/i);
      expect(filesHolding(deployment.nats.folder, 'quokka')).toEqual([]);
    } finally {
      await deployment.remove();
    }
  });

  test('reaches services that were away while NATS lost its data', async () => {
    const deployment = await deploy('cluster', {}, ['agents,loops', 'memory,mcp-gateway']);
    let returned;
    try {
      const api = apiOf(deployment);
      const project = api.project();
      const { id, text } = await project.add('Always feed the quokka at noon');
      const session = await uploadEntries(project, [`${id} ${text}`]);
      const run = await triage(project, text);

      await stop(deployment.processes[0]);
      const { pending } = await project.post('/purge', { id });
      await eventually(
        async () => (await query(deployment.stores.DATABASE_URL, 'SELECT FROM memory.outbox')).length === 0,
      );
      await deployment.nats.stop();
      rmSync(join(deployment.nats.folder, 'jetstream'), { recursive: true });
      await deployment.nats.start();
      returned = await startServer(['serve', '--service', 'agents,loops'], {
        ...deployment.stores,
        MEMORY_HOME: deployment.home,
      });

      await eventually(async () => !(await deployment.dump()).includes('quokka'));
      expect(await transcriptOf(project, session.id)).toEqual(['[PURGED]']);
      expect((await api.get(`/v1/loops/runs/${run.id}`)).output).toEqual({});
      expect(pending).toEqual(['agents', 'loops']);
    } finally {
      if (returned) await stop(returned);
      await deployment.remove();
    }
  });
});
