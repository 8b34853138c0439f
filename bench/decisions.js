// Scores what an agent is told of past decisions, through set-up and hooks alone. See docs/benchmarks.md.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { deploy } from '../test/support/deployment.js';
import { mustRun, scratchFolder } from '../test/support/processes.js';
import { git } from '../test/support/shell.js';
import { cloneOf, machineAt } from './agent.js';
import { bm25Over } from './baselines.js';
import { decisions, otherConversations } from './data.js';
import { startPeer } from './peer.js';
import { inScratch, report } from './report.js';

const BUDGET = 6000;
const NOISE = 300;
const DAY_MS = 86_400_000;
const MORE_DECOYS = 1400;
const BASELINE = { documents: 2, characters: 2500 };
const SOURCES = ['commits', 'conversation', 'amended'];
const NEUTRAL_MESSAGE = 'chore: update the module';

const flag = { type: 'boolean' };
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'more-decoys': flag, teammate: flag, baselines: flag, out: { type: 'string' } },
});
const [folder, ...asked] = positionals;
if (!folder || asked.some((source) => !SOURCES.includes(source))) {
  console.error(
    `Usage: npm run bench:decisions -- DATA_FOLDER [${SOURCES.join('] [')}] [--more-decoys] [--teammate] [--baselines] [--out FOLDER]`,
  );
  process.exit(2);
}

const { tasks, decoys, bundle } = decisions(resolve(folder));
const allDecoys = [...decoys, ...(options['more-decoys'] ? otherConversations(folder, MORE_DECOYS) : [])];
const hasSource = (task, source) => source !== 'amended' || !!task.amended;
const conversationsOf = (task, source) =>
  ({ commits: [], conversation: [task.conversation], amended: task.amended })[source];

/** Rewrites the report as someone who has not looked at the code would put it. */
const withoutName = ({ report, function: name }) => report.replaceAll(new RegExp(`\\b${name}\\b`, 'g'), 'the code');
const WORDINGS = { 'as written': ({ report }) => report, 'without names': withoutName };

/** There are two folds, so that each task is asked once with its decision known and once with it left out. */
const foldsOf = (source) =>
  source === 'amended'
    ? [tasks.filter((task) => hasSource(task, source))]
    : [0, 1].map((fold) => tasks.filter((_, index) => index % 2 === fold));

async function pushCommits(clone, known, source) {
  for (const task of tasks) {
    for (const { message, patch } of task.commits) {
      await mustRun('git', ['apply', '--index', '--3way'], { cwd: clone, input: patch });
      await git(clone, 'commit', '-qm', source === 'commits' && known.includes(task) ? message : NEUTRAL_MESSAGE);
    }
  }
  await git(clone, 'push', '-q', 'origin', 'main');
}

async function tellProduct(known, source) {
  const server = await deploy('embedded');
  try {
    const origin = join(scratchFolder(), 'boltons.git');
    await mustRun('git', ['clone', '-q', '--bare', '-b', 'main', bundle, origin]);
    const clone = await cloneOf(origin);
    const owner = machineAt(clone, server);
    await owner.memory(['setup', 'claude']);
    await pushCommits(clone, known, source);
    const played = [...allDecoys, ...known.flatMap((task) => conversationsOf(task, source))];
    for (const [index, turns] of played.entries()) {
      if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${source}: session ${index + 1} of ${played.length}\r`);
      await owner.play(turns, Date.now() - DAY_MS * (1 - index / played.length));
    }
    await owner.settled();
    const machine = options.teammate ? await teammateOf(owner, origin, server) : owner;
    const told = [];
    for (const [wording, promptOf] of Object.entries(WORDINGS))
      for (const task of tasks) told.push({ wording, task, ...(await machine.work(promptOf(task), task.module)) });
    return told;
  } finally {
    await server.remove();
  }
}

async function teammateOf(owner, origin, server) {
  await owner.memory(['share', '--all']);
  const { token } = await owner.memory(['tokens', 'create', 'teammate', '--person', 'teammate']);
  const teammate = machineAt(await cloneOf(origin), { url: server.url, token });
  await teammate.memory(['setup', 'claude']);
  await teammate.settled();
  return teammate;
}

/** The two baselines are given each conversation's turns, and each commit's message. */
async function documentsOf(known, source) {
  const log = await git(await cloneOf(bundle), 'log', '-z', '--no-merges', '--format=%B');
  const messages = [
    ...log.stdout.split('\0'),
    ...(source === 'commits' ? known : []).flatMap(({ commits }) => commits.map(({ message }) => message)),
  ];
  const conversations = [...allDecoys, ...known.flatMap((task) => conversationsOf(task, source))];
  return [...messages.filter((text) => text.trim()).map((text) => [{ role: 'user', text }]), ...conversations];
}

async function tellEach(tell) {
  const told = [];
  for (const [wording, promptOf] of Object.entries(WORDINGS))
    for (const task of tasks)
      told.push({ wording, task, briefing: '', atPrompt: await tell(promptOf(task)), onReading: '' });
  return told;
}

/** This baseline tells the user's turns and the last two replies of the best two documents. */
async function tellBm25(known, source) {
  const documents = await documentsOf(known, source);
  const rank = bm25Over(documents.map((turns) => turns.map(({ text }) => text).join('\n')));
  const quoted = (turns) => {
    const replies = turns.filter(({ role }) => role !== 'user').slice(-2);
    const kept = turns.filter((turn) => turn.role === 'user' || replies.includes(turn));
    return kept
      .map(({ text }) => text)
      .join('\n')
      .slice(0, BASELINE.characters);
  };
  return tellEach((prompt) =>
    rank(prompt)
      .slice(0, BASELINE.documents)
      .map((index) => quoted(documents[index]))
      .join('\n'),
  );
}

/** Each turn is a memory, and its best ten fill the same budget. */
async function tellPeer(known, source) {
  const peer = await startPeer();
  try {
    await peer.load((await documentsOf(known, source)).flat().map(({ text }) => text));
    return await tellEach(async (prompt) => (await peer.search(prompt)).map(({ memory }) => memory).join('\n'));
  } finally {
    await peer.stop();
  }
}

function judge({ task, briefing, atPrompt, onReading }, isKnown) {
  const text = [briefing, atPrompt, onReading].join('\n').slice(0, BUDGET);
  const matches = (pattern) => new RegExp(pattern, 'i').test(text);
  const isWhole = task.facts.every(matches);
  const characters = atPrompt.length + onReading.length;
  return { isKnown, isWhole, characters, isMisled: !isWhole && !!task.withdrawn && matches(task.withdrawn) };
}

function summarise(title, outcomes) {
  const [known, leftOut] = [true, false].map((wanted) => outcomes.filter(({ isKnown }) => isKnown === wanted));
  const share = (some, test) => some.filter(test).length / some.length;
  report(title, {
    tasks: known.length,
    whole: share(known, ({ isWhole }) => isWhole),
    misled: known.filter(({ isMisled }) => isMisled).length,
    characters: known.reduce((sum, { characters }) => sum + characters, 0) / known.length,
    leftOut: leftOut.length,
    noise: share(leftOut, ({ characters }) => characters > NOISE),
  });
}

function save(name, { task, wording, briefing, atPrompt, onReading }, { isKnown, isWhole }) {
  mkdirSync(options.out, { recursive: true });
  const file = [name, task.name, wording, isKnown ? (isWhole ? 'whole' : 'missed') : 'left out']
    .join('.')
    .replaceAll(' ', '-');
  writeFileSync(
    join(options.out, `${file}.txt`),
    [briefing, `> ${WORDINGS[wording](task)}`, atPrompt, `> Read ${task.module}`, onReading].join('\n\n'),
  );
}

await inScratch(async () => {
  for (const [system, tell] of Object.entries(
    options.baselines ? { BM25: tellBm25, mem0: tellPeer } : { memory: tellProduct },
  )) {
    const outcomes = [];
    for (const source of asked.length > 0 ? asked : SOURCES) {
      for (const known of foldsOf(source)) {
        for (const told of await tell(known, source)) {
          const outcome = judge(told, known.includes(told.task));
          outcomes.push({ ...outcome, source, wording: told.wording });
          if (options.out) save(`${system}.${source}`, told, outcome);
        }
      }
      for (const wording of Object.keys(WORDINGS))
        summarise(
          `${system}, ${source}, ${wording}`,
          outcomes.filter((it) => it.source === source && it.wording === wording),
        );
    }
    for (const wording of Object.keys(WORDINGS))
      summarise(
        `${system}, all, ${wording}`,
        outcomes.filter((it) => it.wording === wording),
      );
  }
});
