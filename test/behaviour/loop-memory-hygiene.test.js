import { apiOf, behaviour } from '../support/api.js';
import { CONFLICT, DUPLICATE, loopOf, routedRun, withUntidyMemories } from '../support/loops.js';

const api = apiOf();
const DETAIL = 'the vault code is kept in the red binder';

behaviour('memory_hygiene', () => {
  describe('in a project with untidy memories', () => {
    const seen = {};
    let project, allowed, forbidden, older, newer, kept, merged, doubted, output, trigger, link;

    beforeAll(async () => {
      project = api.project();
      const loop = loopOf(project);
      const fillers = Array.from({ length: 15 }, (_, index) => `Filler ${index.toString(36).repeat(9)}`);
      const added = await project.addAll([
        ...CONFLICT,
        'Sessions expire after 30 minutes',
        'Sessions expire after two hours',
        { text: DUPLICATE[0], tags: ['deploys'], sources: [{ path: 'RELEASING.md' }] },
        { text: DUPLICATE[1], tags: ['calendar'], sources: [{ path: 'ci.yml' }] },
        { text: `${'An account of an outage. '.repeat(10)}Since then ${DETAIL}.`, confidence: 0.2, importance: 1 },
        ...fillers,
      ]);
      [allowed, forbidden, older, newer, kept, merged, doubted] = added.map(({ id }) => id);
      await project.post('/relations', { type: 'related_to', fromId: merged, toId: older });
      await loop.enable();
      await project.add('The change that starts the run');

      ({ output, trigger } = await routedRun(api, loop));
      seen.reported = JSON.stringify([output, await project.proposals()]);

      await loop.post('disable');
      const { id } = output.proposals.find(({ action }) => action.type === 'merge');
      await project.post(`/proposals/${id}/approve`);
      link = expect.objectContaining({ type: 'related_to', fromId: kept, toId: older });
      seen.keptMemory = await project.get(`/memories/${kept}`);
      seen.mergedStatus = (await project.get(`/memories/${merged}`)).status;
      await project.post(`/proposals/${id}/undo`);
    });

    test('is started by a change of memory', () => {
      expect(trigger.type).toBe('memory_changed');
    });

    test('finds the duplicates, the contradictions and the doubtful memory', () => {
      expect(output).toMatchObject({
        duplicates: [[kept, merged]],
        contradictions: [
          [allowed, forbidden],
          [older, newer],
        ],
        outdated: [[older, newer]],
        lowConfidence: [doubted],
      });
    });

    test('reports memories by id and summary, without their full text', () => {
      expect(output.report).toContain(`${doubted}: An account of an outage.`);
      expect(seen.reported).not.toContain(DETAIL);
    });

    test('proposes a merge that keeps the tags, sources and links of both', () => {
      expect(seen.keptMemory).toMatchObject({
        status: 'active',
        tags: ['deploys', 'calendar'],
        sources: [{ path: 'RELEASING.md' }, { path: 'ci.yml' }],
        relations: expect.arrayContaining([link]),
      });
      expect(seen.mergedStatus).toBe('superseded');
    });

    test('proposes a merge whose undo takes the links back', async () => {
      expect((await project.get(`/memories/${kept}`)).relations).toEqual([]);
    });
  });

  test('picks the one contradiction out of many memories with the same words', async () => {
    const project = api.project();
    const added = await project.addAll([
      ...Array.from({ length: 110 }, (_, index) => `Run vacuum on replicas of shard ${index}`),
      ...[11, 12, 13, 14, 15].map((seconds) => `The nightly import took ${seconds} seconds`),
      ...CONFLICT.map((text) => `${text} of shard 500`),
    ]);
    const { output } = await loopOf(project).run({ dryRun: true });
    expect(output).toMatchObject({ contradictions: [added.slice(-2).map(({ id }) => id)], duplicates: [] });
  });

  test('a dry run does not count what a person has turned down', async () => {
    const project = api.project();
    await withUntidyMemories(project);
    const planned = async () =>
      Number(
        /would propose: (\d+)|proposed: (0)/
          .exec((await loopOf(project).run({ dryRun: true })).summary)
          .slice(1)
          .join(''),
      );
    expect(await planned()).toBeGreaterThan(0);
    await loopOf(project).run();
    for (const { id } of await project.proposals()) await project.post(`/proposals/${id}/reject`, {});
    expect(await planned()).toBe(0);
  });
});
