// Measures search through the public API of an embedded server: ranking, abstention and speed.
// Usage: node bench/search.js DATA_FOLDER
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { deploy } from '../test/support/deployment.js';
import { eventually } from '../test/support/processes.js';

const SPEED_MEMORIES = 10_000;
const SMALL_PROJECTS = [10, 100];

const folder = process.argv[2];
if (!folder) {
  console.error('Give the folder that holds locomo/ and stackoverflow/. See docs/benchmarks.md.');
  process.exit(2);
}
const read = (path) => gunzipSync(readFileSync(join(folder, path))).toString();
const readLines = (path) =>
  read(path)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const mean = (values) => values.reduce((sum, value) => sum + Number(value), 0) / values.length;
const report = (what, figure) => console.log(`${what.padEnd(64)} ${figure}`);

const conversations = JSON.parse(read('locomo/locomo.json.gz')).map(({ conversation, qa }) => ({
  memories: Object.keys(conversation)
    .filter((key) => /^session_\d+$/.test(key))
    .flatMap((thread) => {
      const [, time, day] = /^(.*) on (.*)$/.exec(conversation[`${thread}_date_time`]);
      return conversation[thread].map(({ speaker, dia_id, text }) => ({
        text,
        speaker,
        thread,
        externalId: dia_id,
        occurredAt: `${day} ${time}`,
      }));
    }),
  questions: qa
    .filter(({ category }) => category <= 4)
    .map(({ question, evidence }) => ({ question, wanted: evidence.join(' ').match(/D\d+:\d+/g) ?? [] }))
    .filter(({ wanted }) => wanted.length > 0),
}));
const answers = readLines('stackoverflow/answers.jsonl.gz')
  .filter(({ text }) => text.trim())
  .map(({ id, text }) => ({ text, externalId: id }));
const programming = readLines('stackoverflow/questions.jsonl.gz').map(({ question, answer_ids }) => ({
  question,
  wanted: answer_ids,
}));

const server = await deploy('embedded');

async function call(project, path, body) {
  const headers = { authorization: `Bearer ${server.token}` };
  const response = await fetch(`${server.url}/v1/projects/${project}${path}`, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function load(project, memories) {
  console.error(`Loading ${memories.length} memories into ${project}…`);
  for (let start = 0; start < memories.length; start += 1000) {
    const { results } = await call(project, '/memories/batch', { memories: memories.slice(start, start + 1000) });
    const refused = results.find(({ error }) => error);
    if (refused) throw new Error(refused.error.detail);
  }
  let pending = Infinity;
  while (pending > 0) {
    pending = await eventually(async () => {
      await new Promise((resolve) => setTimeout(resolve, 250));
      const now = (await call(project, '/status')).indexing.pending;
      return now < pending && { now };
    }).then(({ now }) => now);
  }
}

async function ask(project, questions, mode) {
  const outcomes = [];
  for (const { question, wanted } of questions) {
    const started = performance.now();
    const { results, insufficientEvidence } = await call(project, '/search', { query: question, limit: 10, mode });
    outcomes.push({
      wanted,
      found: results.map(({ externalId }) => externalId),
      declined: insufficientEvidence,
      milliseconds: performance.now() - started,
    });
  }
  return outcomes;
}

const recall = ({ wanted, found }) => mean(wanted.map((id) => found.includes(id)));
const gain = (hits) => hits.reduce((sum, isHit, rank) => sum + (isHit ? 1 / Math.log2(rank + 2) : 0), 0);
const ndcg = ({ wanted, found }) =>
  gain(found.map((id) => wanted.includes(id))) / gain(wanted.slice(0, 10).map(() => true));
const declined = (outcomes) => mean(outcomes.map((outcome) => outcome.declined)).toFixed(3);

async function measureQuality() {
  for (const [index, { memories }] of conversations.entries()) await load(`talk-${index}`, memories);
  await load('answers', answers);
  for (const mode of ['lexical', 'semantic', 'hybrid']) {
    const talk = [];
    for (const [index, { questions }] of conversations.entries())
      talk.push(...(await ask(`talk-${index}`, questions, mode)));
    const code = await ask('answers', programming, mode);
    const offTopic = [
      ...(await ask('talk-0', programming, mode)),
      ...(await ask('answers', conversations[0].questions, mode)),
    ];
    report(`${mode}: LoCoMo, share of evidence in the top 10 (${talk.length})`, mean(talk.map(recall)).toFixed(3));
    report(`${mode}: Stack Overflow, nDCG@10 (${code.length})`, mean(code.map(ndcg)).toFixed(3));
    report(`${mode}: answerable questions declined`, declined([...talk, ...code]));
    report(`${mode}: off-topic questions declined (${offTopic.length})`, declined(offTopic));
  }
  for (const size of SMALL_PROJECTS) {
    const asked = programming.slice(0, size);
    await load(
      `small-${size}`,
      answers.filter(({ externalId }) => asked.some(({ wanted }) => wanted[0] === externalId)),
    );
    report(`hybrid, ${size} memories: answerable questions declined`, declined(await ask(`small-${size}`, asked)));
    report(
      `hybrid, ${size} memories: off-topic questions declined`,
      declined(await ask(`small-${size}`, conversations[0].questions)),
    );
  }
}

async function measureSpeed() {
  const sentences = [...new Set(answers.flatMap(({ text }) => text.split(/(?<=[.!?]) /)))].filter(
    (text) => text.length > 30 && text.length < 400,
  );
  const memories = [
    ...sentences.map((text) => ({ text })),
    ...conversations.flatMap((conversation) => conversation.memories.map(({ text }) => ({ text }))),
  ].slice(0, SPEED_MEMORIES);
  const started = performance.now();
  await load('speed', memories);
  report(
    `bulk load of ${memories.length} until embedded, memories a second`,
    Math.round(memories.length / ((performance.now() - started) / 1000)),
  );
  const times = (await ask('speed', programming)).map(({ milliseconds }) => milliseconds).sort((a, b) => a - b);
  report(
    'hybrid search there, median and p95 in ms',
    [0.5, 0.95].map((share) => times[Math.floor(times.length * share)].toFixed(0)).join(', '),
  );
}

try {
  await measureSpeed();
  await measureQuality();
} finally {
  await server.remove();
  rmSync(server.home, { recursive: true });
}
