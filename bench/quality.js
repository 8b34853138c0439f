import { locomo, longMemEval, stackOverflow } from './data.js';
import { projectOn } from './project.js';

const mean = (values) => values.reduce((sum, value) => sum + Number(value), 0) / values.length;
const gain = (hits) => hits.reduce((sum, isHit, rank) => sum + (isHit ? 1 / Math.log2(rank + 2) : 0), 0);
const keysOf = (results) => results.map(({ externalId }) => externalId);

export const SETS = {
  locomo: {
    cases: locomo,
    score: (results, wanted) => mean(wanted.map((id) => keysOf(results.slice(0, 10)).includes(id))),
  },
  stackoverflow: {
    cases: stackOverflow,
    score: (results, wanted) =>
      gain(keysOf(results.slice(0, 10)).map((id) => wanted.includes(id))) / gain(wanted.slice(0, 10).map(() => true)),
  },
  longmemeval: {
    cases: longMemEval,
    score: (results, wanted) =>
      wanted.every((thread) => [...new Set(results.map((result) => result.thread))].slice(0, 5).includes(thread)),
  },
};

const inOrderOf = (results, stage) =>
  results.filter(({ explain }) => explain[stage]).sort((a, b) => a.explain[stage].rank - b.explain[stage].rank);

/** Returns one set's score as it stands after each stage, read from `explain`, and the share of questions declined. */
export async function measureSet(server, name, folder) {
  const { cases, score } = SETS[name];
  const scores = { lexical: [], semantic: [], fused: [], context: [], truth: [], declined: [] };
  const all = cases(folder);
  for (const [index, { memories, questions }] of all.entries()) {
    console.error(`${name}: case ${index + 1} of ${all.length}`);
    const project = projectOn(server, `${name}-${index}`);
    await project.load(memories);
    for (const { query, now, wanted } of questions) {
      // This limit is deep enough to hold the best ten of every stage.
      const { results, insufficientEvidence } = await project.search(query, { now, limit: 100, explain: true });
      for (const stage of Object.keys(scores))
        scores[stage].push(stage === 'declined' ? insufficientEvidence : score(inOrderOf(results, stage), wanted));
    }
  }
  return {
    questions: scores.truth.length,
    ...Object.fromEntries(Object.entries(scores).map(([stage, values]) => [stage, mean(values)])),
  };
}

/** Scores mem0 in the same way. It has no field for a speaker or a date and so gets them in the text. */
export async function measureSetOnPeer(peer, name, folder) {
  const { cases, score } = SETS[name];
  const scores = [];
  for (const [index, { memories, questions }] of cases(folder).entries()) {
    console.error(`mem0, ${name}: case ${index + 1}`);
    const byText = new Map(
      memories.map((memory) => [
        memory.speaker ? `[${memory.occurredAt}] ${memory.speaker}: ${memory.text}` : memory.text,
        memory,
      ]),
    );
    await peer.load([...byText.keys()], `${name}-${index}`);
    for (const { query, wanted } of questions) {
      scores.push(
        score(
          (await peer.search(query, `${name}-${index}`)).map(({ memory }) => byText.get(memory)),
          wanted,
        ),
      );
    }
  }
  return { score: mean(scores) };
}

/** Measures how many questions without an answer in the project are declined. Both sets must be loaded. */
export async function measureAbstention(server, folder) {
  const [[talk], [code]] = [locomo(folder), stackOverflow(folder)];
  const declined = async (slug, questions) => {
    const outcomes = [];
    for (const { query } of questions)
      outcomes.push((await projectOn(server, slug).search(query)).insufficientEvidence);
    return outcomes;
  };
  const offTopic = [
    ...(await declined('locomo-0', code.questions)),
    ...(await declined('stackoverflow-0', talk.questions)),
  ];

  const orphaned = code.questions.filter((_, index) => index % 4 === 0);
  const removed = new Set(orphaned.flatMap(({ wanted }) => wanted));
  await projectOn(server, 'orphaned').load(code.memories.filter(({ externalId }) => !removed.has(externalId)));
  return { offTopic: mean(offTopic), answersRemoved: mean(await declined('orphaned', orphaned)) };
}
