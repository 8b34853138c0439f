import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

const read = (folder, path) => gunzipSync(readFileSync(join(folder, path))).toString();
const readLines = (folder, path) =>
  read(folder, path)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Each set is a list of cases: memories, and the questions to ask of them with the keys that answer each. */
export function locomo(folder) {
  return JSON.parse(read(folder, 'locomo/locomo.json.gz')).map(({ conversation, qa }) => ({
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
      .map(({ question, evidence }) => ({ query: question, wanted: evidence.join(' ').match(/D\d+:\d+/g) ?? [] }))
      .filter(({ wanted }) => wanted.length > 0),
  }));
}

export function stackOverflow(folder) {
  const answers = readLines(folder, 'stackoverflow/answers.jsonl.gz').filter(({ text }) => text.trim());
  const questions = readLines(folder, 'stackoverflow/questions.jsonl.gz');
  return [
    {
      memories: answers.map(({ id, text }) => ({ text, externalId: id })),
      questions: questions.map(({ question, answer_ids }) => ({ query: question, wanted: answer_ids })),
    },
  ];
}

export function longMemEval(folder) {
  const timeOf = (text) => text.replace(/ \(\w+\)/, '');
  return JSON.parse(read(folder, 'longmemeval/longmemeval_s.json.gz'))
    .filter(({ question_id }) => !question_id.endsWith('_abs'))
    .map(({ question, question_date, answer_session_ids, haystack_session_ids, haystack_dates, haystack_sessions }) => {
      // A session's own id tells whether it holds the answer.
      const threadOf = (id) => `s${haystack_session_ids.indexOf(id)}`;
      return {
        memories: haystack_sessions.flatMap((turns, index) =>
          turns
            .filter(({ content }) => content.trim())
            .map(({ role, content }) => ({
              text: content,
              speaker: role,
              thread: threadOf(haystack_session_ids[index]),
              occurredAt: timeOf(haystack_dates[index]),
            })),
        ),
        questions: [{ query: question, now: timeOf(question_date), wanted: answer_session_ids.map(threadOf) }],
      };
    });
}

/** Returns labelled pairs of sentences. A similarity of 4 or 5 out of 5 is a duplicate, and one of 3 is left unjudged. */
export function sentencePairs(folder, name) {
  return readLines(folder, `pairs/${name}.jsonl.gz`).map(({ a, b, label, score }) => ({
    a,
    b,
    label: label ?? (score >= 4 ? 'duplicate' : score === 3 ? 'close' : 'different'),
  }));
}

/** Returns distinct texts of a note's length: sentences of programming answers, then turns of conversations. */
export function shortTexts(folder) {
  const sentences = stackOverflow(folder)[0].memories.flatMap(({ text }) => text.split(/(?<=[.!?]) /));
  const turns = locomo(folder).flatMap(({ memories }) => memories.map(({ text }) => text));
  return [...new Set([...sentences, ...turns])].filter((text) => text.length > 30 && text.length < 400);
}

/** Returns bug reports that hinge on a past decision, conversations that decide none of them, and the repository of both. */
export function decisions(folder) {
  return {
    tasks: readLines(folder, 'decisions/tasks.jsonl.gz'),
    decoys: readLines(folder, 'decisions/decoys.jsonl.gz').map(({ turns }) => turns),
    bundle: join(folder, 'decisions/boltons.bundle'),
  };
}

/** Returns notes with a later change of mind and a question, notes that did not change, and the repository to store them beside. */
export function changes(folder) {
  const rows = readLines(folder, 'changes/changes.jsonl.gz');
  return {
    changed: rows.filter((row) => row.old),
    unchanged: rows.flatMap(({ text }) => text ?? []),
    bundle: join(folder, 'decisions/boltons.bundle'),
  };
}

/** Returns distinct conversations out of LongMemEval's haystacks, each as its turns. */
export function otherConversations(folder, count) {
  const sessions = JSON.parse(read(folder, 'longmemeval/longmemeval_s.json.gz')).flatMap(
    ({ haystack_session_ids: ids, haystack_sessions }) => haystack_sessions.map((turns, index) => [ids[index], turns]),
  );
  return [...new Map(sessions).values()]
    .filter((turns) => turns.length > 0)
    .slice(0, count)
    .map((turns) => turns.map(({ role, content }) => ({ role, text: content })));
}
