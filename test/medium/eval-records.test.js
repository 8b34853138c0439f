import { useSharedServer } from '../support/any-server.js';
import { behaviour, NOTES } from '../support/api.js';
import { runOf } from '../support/evals.js';

const { api } = useSharedServer();

behaviour('the evals service', () => {
  describe('with two saved runs', () => {
    const saved = [];
    let project, first, second;

    beforeAll(async () => {
      project = api.project();
      [first, second] = [runOf([[true]]), runOf([[false]], { suite: 'other' })];
      const withText = { ...first, results: [{ ...first.results[0], answer: NOTES[0], notes: [NOTES[1]] }] };
      for (const run of [withText, second, first]) saved.push((await project.post('/evals/runs', { run })).duplicate);
    });

    test('keeps a repeated run once', () => {
      expect(saved).toEqual([false, false, true]);
    });

    test('keeps a run without its text', async () => {
      expect(await project.get(`/evals/runs/${first.id}`)).toEqual({
        ...first,
        saved_by: { kind: 'person', name: expect.any(String) },
      });
    });

    test('lists runs in pages', async () => {
      const page = await project.get('/evals/runs?limit=1');
      expect(page.runs).toMatchObject([{ id: second.id }]);
      expect(await project.get(`/evals/runs?cursor=${page.nextCursor}`)).toMatchObject({
        runs: [{ id: first.id }],
        nextCursor: null,
      });
    });

    test('filters runs by suite', async () => {
      expect((await project.get('/evals/runs?suite=other')).runs).toMatchObject([{ id: second.id }]);
    });

    test('hides a run from other projects', async () => {
      expect((await api.project().try('GET', `/evals/runs/${first.id}`)).status).toBe(404);
    });
  });
});
