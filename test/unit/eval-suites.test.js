import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readResult, writeResult } from '#engine/result-files';
import { grep } from '#engine/run/grep';
import { asserts, mentions, rankingScores, withoutCitations } from '#engine/run/scoring';
import { runShell } from '#engine/run/shell';
import { loadSuite } from '#engine/suite/suite';
import { writeSuite } from '../support/evals.js';
import { scratchFolder } from '../support/processes.js';
import { fc, holds } from '../support/properties.js';
import { jsonLines } from '../support/transcripts.js';

const item = { eval_type: 'retrieval_qa', id: 'a', question: 'Où?', expected_memory_ids: ['m'] };
const memories = [{ id: 'm', text: 'Here' }];
const checksumOf = async (suite) => (await loadSuite(writeSuite({ items: [item], memories, ...suite }))).checksum;

describe('a suite', () => {
  test('has one checksum however it was saved', async () => {
    const plain = await checksumOf({});
    const windows = `\ufeff# a comment\n\n${jsonLines([item])}  \n`.replaceAll('\n', '\r\n');
    for (const saved of [windows, windows.replaceAll('\n', ''), Buffer.from(windows, 'utf16le')])
      expect(await checksumOf({ files: { 'items.jsonl': saved, 'suite.toml': '\ufeffname = "test"\r\n' } })).toBe(
        plain,
      );
  });

  test('has another checksum once its content changes', async () => {
    const plain = await checksumOf({});
    const build = { eval_type: 'agent_build_task', id: 'b', prompt: 'Go', fixture: 'app', agent_command: 'true' };
    const changed = await Promise.all(
      [
        { items: [{ ...item, top_k: 1 }] },
        { memories: [{ id: 'm', text: 'There' }] },
        { items: [build], files: { 'app/a': '1' } },
        { items: [build], files: { 'app/a': '2' } },
      ].map(checksumOf),
    );
    expect(new Set([plain, ...changed]).size).toBe(5);
  });

  test.each([
    [{ files: { 'items.jsonl': '\n{"id": ' } }, /line 2: is not valid JSON/],
    [{ files: { 'suite.toml': 'name = ' } }, /suite\.toml: Invalid TOML/],
    [{ items: [] }, /holds no items/],
    [{ items: [item, item] }, /line 2: the id "a" is taken/],
    [{ items: [{ ...item, eval_type: 'quiz' }] }, /eval_type: .*retrieval_qa/],
    [{ items: [{ ...item, question: undefined }] }, /question: is required/],
    [{ items: [{ ...item, expected_memory_ids: ['other'] }] }, /expects the memory "other"/],
    [{ memories: [{ id: 'm' }] }, /memories\.jsonl, line 1: text: is required/],
    [
      { items: [{ eval_type: 'agent_build_task', id: 'b', prompt: 'Go', fixture: 'gone', agent_command: 'true' }] },
      /no folder/,
    ],
  ])('that is wrong says where and why: %j', async (suite, message) => {
    await expect(checksumOf(suite)).rejects.toThrow(message);
  });
});

describe('scoring', () => {
  test('ranks as worked out on paper', () => {
    expect(rankingScores(['x', 'a', 'y', 'b'], ['a', 'b'], 3)).toEqual({
      recall_at_k: 0.5,
      mrr: 0.5,
      ndcg: expect.closeTo(0.3869, 4),
    });
  });

  test('gives no scores without labels', () => {
    expect(rankingScores(['x'], [], 3)).toEqual({});
  });

  const ids = fc.array(fc.constantFrom(...'abcdefgh'), { minLength: 1 });
  const always = (check) =>
    holds(ids, ids, fc.integer({ min: 1, max: 8 }), (ranked, expected, limit) => {
      const withoutMisses = rankingScores(
        ranked.filter((id) => expected.includes(id)),
        expected,
        limit,
      );
      for (const [name, score] of Object.entries(rankingScores(ranked, expected, limit)))
        check(score, withoutMisses[name]);
    });

  test('stays between 0 and 1', () =>
    always((score, withoutMisses) => {
      expect(score).toBeGreaterThanOrEqual(0);
      expect(withoutMisses).toBeLessThanOrEqual(1);
    }));

  test('never falls when a miss is taken out', () =>
    always((score, withoutMisses) => expect(withoutMisses).toBeGreaterThanOrEqual(score)));

  test.each([
    ['Cache it in REDIS.', true],
    ['Never cache it in Redis.', false],
    ['Don’t use Redis', false],
    ['Use NATS instead of Redis', false],
    ['Redis is no longer used', false],
    ['Do not use NATS. Use Redis.', true],
    ['It is not slow, so use Redis', true],
    ['Avoid Redis for queues; sessions go in Redis', true],
  ])('%s asserts Redis: %s', (text, isAsserted) => {
    expect(mentions(text, 'redis')).toBe(true);
    expect(asserts(text, 'redis')).toBe(isAsserted);
  });

  test('takes a phrase literally', () => {
    expect(asserts('Use C++ (17)', 'c++ (17)')).toBe(true);
    expect(asserts('3x10', '3.10')).toBe(false);
  });

  test('does not take a citation for a mention', () => {
    expect(mentions(withoutCitations('Ten minutes [redis-ttl]', ['redis-ttl']), 'redis')).toBe(false);
  });
});

test('grep ranks notes by the words that they share with the question, later notes first', () => {
  const notes = ['Deploy on Tuesday', 'The cache DEPLOYS itself', 'Deploy by hand', 'Release the hounds'].map(
    (text) => ({ text }),
  );
  expect(grep(notes, 'How do we deploy the cache?')).toEqual([notes[1], notes[2], notes[0]]);
});

describe('a shell command', () => {
  const run = (command, values = {}, seconds = 120) =>
    runShell(command, { cwd: scratchFolder(), values, environment: {}, seconds, signal: new AbortController().signal });

  test.each(['{project}', '"{project}"', "'{project}'", '"$(printf %s {project})"'])(
    'takes %s as one word of text',
    async (form) => {
      const project = `it's "a"  $(echo b) \`echo c\`; * {workspace}`;
      const { account } = await run(`printf '<%s>' ${form}`, { project, workspace: 'w' });
      expect(account.split('exited with 0: ')[1]).toBe(`<${project}>`);
    },
  );

  test('that hangs is ended, with what it started', async () => {
    expect(await run('sleep 600 & sleep 600', {}, 0.05)).toEqual({
      exitCode: null,
      account: expect.stringContaining('ran out of time'),
    });
  });
});

describe('the file of a run or a comparison', () => {
  const file = join(scratchFolder(), 'result.json');
  const read = () => readResult(z.object({ id: z.string() }), file, { writer: 'memory eval run' });

  test('names its format', async () => {
    await writeResult(file, { id: 'a' });
    expect(JSON.parse(readFileSync(file))).toEqual({ format: 1, id: 'a' });
    expect(await read()).toEqual({ id: 'a' });
  });

  test('is read as the first format if it names none', async () => {
    writeFileSync(file, '{"id": "a"}');
    expect(await read()).toEqual({ id: 'a' });
  });

  test('is refused if it is of a later format, even where its fields would pass', async () => {
    writeFileSync(file, '{"format": 2, "id": "a"}');
    await expect(read()).rejects.toThrow(/has format 2.*Upgrade/);
  });
});
