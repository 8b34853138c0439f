import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { conversation, memxWith, verdictsOf } from '../support/memx.js';

const api = apiOf();
const memxFor = (files) => {
  const { url, token } = shared[globalThis.MODE];
  return memxWith({ MEMORY_URL: url, MEMORY_TOKEN: token }, files);
};

behaviour('memx on this product', () => {
  describe('with a LoCoMo conversation', () => {
    const seen = {};
    let run, memories, repeats;

    beforeAll(async () => {
      const prefix = uniqueName();
      const memx = memxFor();
      const line = `run --dataset locomo --source talk.json --adapter memory --project ${prefix} --top-k 1`;
      run = await memx.json(line);
      ({ memories } = await api.project(`${prefix}-talk-1`).get('/export'));
      seen.debug = (await memx('debug')).stdout;

      repeats = [];
      for (const again of [line, `${line} --skip-ingest`]) repeats.push(await memx.json(again));
    });

    test('scores each question', () => {
      expect(verdictsOf(run)).toEqual(['PASS', 'PASS', 'FAIL', 'UNSCORED']);
      expect(run.summary.headline).toMatchObject({ value: 1, questions: 3 });
    });

    test('stores a turn with its thread, speaker and date', () => {
      expect(memories[0]).toMatchObject({
        thread: 'talk-1_session_2',
        speaker: 'Ines',
        occurredAt: '2024-05-08T13:56:00.000Z',
      });
    });

    test('shows where the evidence of a failed question ranked', () => {
      expect(seen.debug).toMatch(
        /Stage 4: Retrieval Failure[^]*Keywords +Meaning +Fused +Context +Truth[^]*D10:1 +#1 .* found/,
      );
    });

    test('stores nothing again in a second run', () => {
      for (const repeated of repeats) {
        expect(verdictsOf(repeated)).toEqual(verdictsOf(run));
        expect(repeated.cases[0].diff.counts).toMatchObject({ added: 0, unchanged: 4 });
      }
    });
  });

  test("finds LongMemEval's sessions, each question in a project of its own", async () => {
    const run = await memxFor().json(
      `run --dataset longmemeval-s --source haystack.json --adapter memory --project ${uniqueName()}`,
    );
    expect(run.summary).toMatchObject({ headline: { value: 1, questions: 1 }, recall: { all: 1 } });
    expect(run.cases.map(({ diff }) => diff.counts.added)).toEqual([6, 6]);
  });

  describe('with a long history', () => {
    let memx, line, diff;

    beforeAll(async () => {
      const long = conversation('Talk #1');
      long.conversation.session_3 = Array.from({ length: 230 }, (_, index) => ({
        dia_id: `D3:${index}`,
        speaker: 'Ines',
        text: `Lap ${index}`,
      }));
      memx = memxFor({
        'one.json': JSON.stringify([long]),
        'other.json': JSON.stringify([long]).replace('Lap 7"', 'Nap"'),
      });
      line = `run --dataset mine --adapter memory --limit 1 --project ${uniqueName()} --source`;
      ({ diff } = (await memx.json(`${line} one.json`)).cases[0]);
    });

    test('writes it whole and in order', () => {
      expect(diff.counts.added).toBe(234);
      expect(diff.entries.slice(1, 4).map(({ after }) => after.source_turn_id)).toEqual(['D2:2', 'D3:0', 'D3:1']);
    });

    test('refuses a different history under the same ids', async () => {
      expect(await memx(`${line} other.json`)).toMatchObject({ code: 5, stderr: expect.stringContaining('--project') });
    });
  });
});
