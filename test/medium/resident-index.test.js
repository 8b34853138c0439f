// These tests compare the indexes in a process's memory with the plain SQL that answers while a project is not there.
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Indexes } from '../../services/memory/index/indexes.ts';
import { ResidentCache } from '../../services/memory/index/resident/cache.ts';
import { PAGE } from '../../services/memory/index/resident/feed.ts';
import { isStatement } from '../../services/memory/index/search-index.ts';
import { StoredPassages } from '../../services/memory/index/stored/stored-passages.ts';
import { StoredTexts } from '../../services/memory/index/stored/stored-texts.ts';
import { CommonTerms } from '../../services/memory/index/stored/common-terms.ts';
import { Spaces } from '../../services/memory/spaces/spaces.ts';
import { termsOf } from '../../services/memory/text/analyse.ts';
import { NOTES } from '../support/api.js';
import { eventually } from '../support/processes.js';
import { fc, prose } from '../support/properties.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['memory', 'mcp-gateway'], model: true });
const { api } = server;

const idOf = async ({ slug }) => (await server.sql('SELECT id FROM memory.projects WHERE slug = $1', [slug]))[0].id;

/** Makes a separate cache, as another replica has. */
function replica(settings = {}) {
  const config = { settings: { ...server.get(Config).settings, ...settings } };
  return new ResidentCache(server.get(Database), { isUsed: false }, server.get(Spaces), config, { gauge() {} });
}

async function residentIn(cache, projectIds) {
  await eventually(() => cache.upToDate(projectIds));
  return new Indexes(cache, undefined, undefined, { isUsed: false }, server.get(Spaces)).open(projectIds);
}

function reference(projectIds) {
  const database = server.get(Database);
  return {
    texts: new StoredTexts(database, new CommonTerms(database), projectIds),
    passages: new StoredPassages(database, { isUsed: false }, server.get(Spaces).serving),
  };
}

describe('over random writes, edits, deletions, purges and filters', () => {
  const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
  const tags = fc.subarray(['red', 'Green']);
  const type = fc.constantFrom('note', 'decision');
  const day = fc.constantFrom('2024-01-01T00:00:00.000Z', '2024-06-01T12:00:00.123Z', '2025-01-01T00:00:00.000Z');
  const text = fc.oneof({ weight: 5, arbitrary: prose(8) }, { weight: 1, arbitrary: prose(160) });
  const memory = fc.record({
    text,
    tags,
    type,
    occurredAt: optional(day),
    thread: optional(fc.constantFrom('one', 'two')),
    speaker: optional(fc.constant('user')),
  });
  const target = fc.nat();
  const change = fc.oneof(
    { weight: 5, arbitrary: fc.record({ kind: fc.constant('add'), inOther: fc.boolean(), memory }) },
    {
      weight: 3,
      arbitrary: fc.record({
        kind: fc.constant('edit'),
        target,
        fields: fc.oneof(fc.record({ text }), fc.record({ tags, type })),
      }),
    },
    {
      weight: 4,
      arbitrary: fc.record({ kind: fc.constantFrom('delete', 'restore', 'supersede', 'deprecate', 'purge'), target }),
    },
  );
  const filter = fc.oneof(
    fc.constant({}),
    fc.record({ tags, type, since: day, until: day, asOf: fc.nat(), withRetired: fc.boolean() }, { requiredKeys: [] }),
  );
  const round = fc.record({
    changes: fc.array(change, { minLength: 4, maxLength: 10 }),
    questions: fc.array(fc.record({ query: prose(4), filter, limit: fc.constantFrom(2, 100) }), {
      minLength: 4,
      maxLength: 4,
    }),
  });

  /** A change that the product refuses, such as an edit of a deleted memory, is part of the test too. */
  async function apply(change, projects, written) {
    if (change.kind === 'add' || written.length === 0) {
      const project = projects[Number(!!change.inOther)];
      const { status, body } = await project.try('POST', '/memories', change.memory ?? { text: 'note deploy' });
      if (status < 300) written.push({ project, id: body.id });
      return;
    }
    const { project, id } = written[change.target % written.length];
    const [method, path, body] = {
      edit: ['PATCH', `/memories/${id}`, change.fields],
      deprecate: ['PATCH', `/memories/${id}`, { status: 'deprecated' }],
      delete: ['DELETE', `/memories/${id}`],
      restore: ['POST', `/memories/${id}/restore`, {}],
      supersede: ['POST', '/memories', { text: `note cache ${change.target}`, supersedes: [id] }],
      purge: ['POST', '/purge', { id }],
    }[change.kind];
    expect([200, 201, 404, 409, 422]).toContain((await project.try(method, path, body)).status);
  }

  const near = (value, digits) => expect.closeTo(value, digits);
  const nearAll = (scores, digits) => new Map([...scores].map(([key, score]) => [key, near(score, digits)]));

  async function compare(fast, plain, { query, limit }, scope, docs) {
    const terms = termsOf(query);
    const matches = await plain.texts.search(terms, scope, limit);
    expect(await fast.texts.search(terms, scope, limit)).toEqual({
      hits: matches.hits.map((hit) => ({ ...hit, score: near(hit.score, 9) })),
      weights: nearAll(matches.weights, 9),
      threadScores: nearAll(matches.threadScores, 9),
    });
    expect(await fast.texts.count(terms)).toEqual(await plain.texts.count(terms));
    const some = docs.filter((_, index) => index % 3 === 0);
    expect(await fast.texts.describe(some, scope, some)).toEqual(await plain.texts.describe(some, scope, some));
    const statements = (await plain.texts.describe(docs, scope)).filter(isStatement).map(({ doc }) => doc);
    expect(await fast.texts.wordsOf(statements)).toEqual(await plain.texts.wordsOf(statements));

    const [vector] = await server.get(Spaces).serving.embedder.embed([query], 'query', '');
    const closeness = async ({ passages }) =>
      new Map((await passages.nearest(vector, scope, 200)).map((hit) => [hit.doc, hit.closeness]));
    expect(await closeness(fast)).toEqual(nearAll(await closeness(plain), 2));
    const examples = docs.slice(0, 3);
    expect(await fast.passages.similarityTo(examples, docs)).toEqual(
      nearAll(await plain.passages.similarityTo(examples, docs), 2),
    );
  }

  test('a replica that follows the feed, and one that starts afresh, agree with SQL', async () => {
    const property = fc.asyncProperty(fc.array(round, { minLength: 4, maxLength: 4 }), async (rounds) => {
      const projects = [api.project(), api.project()];
      for (const project of projects) await project.patch('', {});
      const projectIds = await Promise.all(projects.map(idOf));
      const [follower, written] = [replica(), []];
      for (const { changes, questions } of rounds) {
        for (const change of changes) {
          await apply(change, projects, written);
          // The follower thus also meets versions whose vectors are still to come.
          await follower.upToDate(projectIds);
        }
        for (const project of projects) await project.indexed();
        const versions = await server.sql(
          'SELECT doc, updated_at FROM memory.versions WHERE project_id = ANY ($1) ORDER BY doc',
          [projectIds],
        );
        const docs = versions.map(({ doc }) => doc);
        const replicas = [await residentIn(follower, projectIds), await residentIn(replica(), projectIds)];
        for (const [index, { filter, ...question }] of questions.entries()) {
          const asOf = versions[filter.asOf % versions.length]?.updated_at.toISOString();
          await compare(replicas[index % 2], reference(projectIds), question, { ...filter, asOf, projectIds }, docs);
        }
      }
    });
    await fc.assert(property, { numRuns: 6, endOnFailure: true });
  });
});

describe('a replica', () => {
  const found = async ({ texts }, word, projectIds) =>
    (await texts.search([word], { projectIds }, 2 * PAGE)).hits.length;
  const open = (cache, projectIds) =>
    new Indexes(
      cache,
      new CommonTerms(server.get(Database)),
      server.get(Database),
      { isUsed: false },
      server.get(Spaces),
    ).open(projectIds);

  async function projectWith(texts) {
    const project = api.project();
    const memories = await project.addAll(texts);
    return Object.assign(project, { memories, ids: [await idOf(project)] });
  }

  test('finds a write of another replica in its next search', async () => {
    const [project, cache] = [await projectWith(NOTES), replica()];
    await residentIn(cache, project.ids);
    await project.add('The quokka is fed at noon');
    expect(await found(await open(cache, project.ids), 'quokka', project.ids)).toBe(1);
  });

  test('forgets in its next search what another replica has purged', async () => {
    const [project, cache] = [await projectWith([...NOTES, 'The quokka is fed at noon']), replica()];
    await residentIn(cache, project.ids);
    await project.post('/purge', { match: 'quokka' });
    expect(await found(await open(cache, project.ids), 'quokka', project.ids)).toBe(0);
  });

  test('answers from Postgres while a project is slow to read in', async () => {
    const [project, cache] = [await projectWith(['The quokka is fed at noon']), replica()];
    const { packed, prepared } = server.get(Database);
    let release;
    const held = new Promise((resolve) => (release = resolve));
    cache.database = { prepared, packed: { query: (...given) => held.then(() => packed.query(...given)) } };
    const indexes = await open(cache, project.ids);
    expect(indexes.texts).toBeInstanceOf(StoredTexts);
    expect(await found(indexes, 'quokka', project.ids)).toBe(1);
    release();
    expect(await eventually(() => cache.upToDate(project.ids))).toHaveLength(1);
  });

  test('leaves in Postgres a project for which it has no room', async () => {
    const [project, cache] = [await projectWith(NOTES), replica({ MEMORY_INDEX_MB: 0.001 })];
    expect(await found(await open(cache, project.ids), 'ledger', project.ids)).toBe(1);
    expect(cache.bytes).toBe(0);
  });

  test('makes room by dropping a project that is no longer searched', async () => {
    const [idle, asked, cache] = [await projectWith(NOTES), await projectWith(NOTES), replica()];
    await Promise.all([idle.indexed(), asked.indexed()]);
    await residentIn(cache, idle.ids);
    cache.maxBytes = 1.5 * cache.bytes;
    cache.entries.get(idle.ids[0]).usedAt = 0;
    await residentIn(cache, asked.ids);
    expect([...cache.entries.keys()]).toEqual(asked.ids);
  });

  test('that reads only the head of a common word in Postgres scores its best memory in full', async () => {
    const padding = 'and then some more words follow here';
    const project = await projectWith([`alpha beta rarity ${padding}`, `alpha ${padding}`]);
    const crowd = Array.from({ length: 1600 }, (_, index) => `alpha beta n${index}`);
    for (const part of [crowd.slice(0, 800), crowd.slice(800)]) await project.addAll(part);
    const best = async ({ texts }) =>
      (await texts.search(['alpha', 'beta', 'rariti'], { projectIds: project.ids }, 1)).hits[0];
    const whole = await best(await residentIn(replica(), project.ids));
    expect(await best(reference(project.ids))).toEqual({ ...whole, score: expect.closeTo(whole.score, 9) });
    await project.delete(`?confirm=${project.slug}`);
  });

  test('reads in a project of more than one page, with its vectors', async () => {
    const project = await projectWith(Array.from({ length: PAGE + 20 }, (_, index) => `Quokka ${index}`));
    await project.indexed();
    const indexes = await residentIn(replica(), project.ids);
    expect(await found(indexes, 'quokka', project.ids)).toBe(PAGE + 20);
    expect(indexes.isAllEmbedded).toBe(true);
  });
});
