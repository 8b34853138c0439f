import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, run, scratchFolder } from './processes.js';
import { writeFiles } from './shell.js';

export const MEMX = join(ROOT, 'dist/cli/memx.mjs');

const turn = (dia_id, speaker, text, more) => ({ dia_id, speaker, text, ...more });

/** Builds a conversation in LoCoMo's format, with the quirks of its labels. */
export const conversation = (sample_id = 'talk-1') => ({
  sample_id,
  conversation: {
    speaker_a: 'Ines',
    speaker_b: 'Oskar',
    session_10_date_time: '12:05 am on 2 June, 2024',
    session_10: [
      turn('D10:1', 'Oskar', 'My kayak trip to the fjord starts on Sunday.'),
      turn('D10:2', 'Ines', 'Look what I baked!', { blip_caption: 'a rhubarb pie on a plate' }),
    ],
    session_2_date_time: '1:56 pm on 8 May, 2024',
    session_2: [
      turn('D2:1', 'Ines', 'I adopted a greyhound named Biscuit at the café.'),
      turn('D2:2', 'Oskar', 'I repaired 3 accordions this spring.'),
    ],
    session_11_date_time: '9:00 am on 3 June, 2024',
  },
  observation: { session_2: 'A leak from the annotations' },
  qa: [
    { question: 'What is the greyhound named?', answer: 'Biscuit', evidence: ['D2:1'], category: 4 },
    { question: 'How many accordions were repaired?', answer: 3, evidence: ['D:2:02', 'D9:9'], category: 2 },
    {
      question: 'Which kayak hobbies does he have?',
      answer: ['kayak', 'music'],
      evidence: ['D10:1; D2:2'],
      category: 1,
    },
    { question: 'What did Oskar adopt?', adversarial_answer: 'a greyhound', evidence: ['D2:1'], category: 5 },
  ],
});

const said = (content, has_answer) => [
  { role: 'user', content, has_answer },
  { role: 'assistant', content: 'Noted.' },
];

/** Builds a question in LongMemEval's format, with its sessions out of order, a repeat and a blank turn. */
export const haystack = (question_id = 'q1') => ({
  question_id,
  question_type: 'knowledge-update',
  question: 'Which city is my piano stored in?',
  answer: 'Porto',
  question_date: '2024/05/20 (Mon) 02:21',
  answer_session_ids: ['answer_a', 'answer_b'],
  haystack_session_ids: ['answer_b', 'filler', 'answer_a', 'filler'],
  haystack_dates: [
    '2024/05/19 (Sun) 10:00',
    '2024/05/02 (Thu) 10:00',
    '2024/05/01 (Wed) 10:00',
    '2024/05/03 (Fri) 10:00',
  ],
  haystack_sessions: [
    said('Movers took the instrument to Porto yesterday.', true),
    [...said('Suggest a lentil soup recipe.'), { role: 'user', content: ' ' }],
    said('My piano is stored in the city of Ghent.', true),
    said('Suggest a lentil soup recipe.'),
  ],
});

/** `Words` is a user's adapter that keeps each turn and ranks by shared words. The others have one fault each. */
const ADAPTERS = `
import { appendFileSync } from 'node:fs';
const wordsOf = (text) => text.toLowerCase().match(/\\w{5,}/g) ?? [];
export class Words {
  facts = [];
  ingest_session(session) {
    console.log('Ingesting');
    appendFileSync('seen.jsonl', JSON.stringify(session) + '\\n');
    for (const { turn_id, content } of session.turns)
      this.facts.push({ fact_id: 'f-' + turn_id, entity_id: session.entity_id, content, source_turn_id: turn_id, status: 'active' });
  }
  query(text, entity) {
    const shared = ({ content }) => wordsOf(content).filter((word) => wordsOf(text).includes(word)).length;
    return { retrieved_facts: this.facts.filter((fact) => fact.entity_id === entity && shared(fact)).sort((a, b) => shared(b) - shared(a)) };
  }
  export_state(entity) { return { facts: this.facts.filter(({ entity_id }) => entity_id === entity) }; }
}
export class Forgetful extends Words { ingest_session() {} }
export class Opaque extends Words { export_state() { throw new Error('no listing'); } }
export class Garbled extends Words { query() { return { retrieved_facts: [{ content: 7 }] }; } }
export class Stuck extends Words {
  wait_until_ready(entity) { return entity === 'talk-1' ? new Promise(() => setInterval(() => {}, 1000)) : undefined; }
}
export class Interrupted extends Words {
  query(text, entity) {
    if (!text.includes('accordions')) return super.query(text, entity);
    process.kill(process.pid, 'SIGINT');
    return new Promise(() => setInterval(() => {}, 1000));
  }
}
export class Incomplete { query() {} }
`;

/** Runs the built memx in a folder of fixtures, without the developer's keys or downloads. */
export function memxWith(settings = {}, files = {}) {
  const cwd = scratchFolder('memx');
  const own = Object.keys(process.env).filter((name) => /_API_KEY$|_BASE_URL$|^MEM[X0]_/.test(name));
  const env = {
    ...Object.fromEntries(own.map((name) => [name, ''])),
    MEMORY_HOME: join(cwd, 'home'),
    MEMX_CACHE_DIR: join(cwd, 'cache'),
    ...settings,
  };
  writeFiles(cwd, {
    'talk.json': JSON.stringify([conversation()]),
    'talks.json': JSON.stringify([conversation(), conversation('talk-2')]),
    'haystack.json': JSON.stringify([haystack(), haystack('q1_abs')]),
    'my/adapters.mjs': ADAPTERS,
    ...files,
  });
  const memx = (line) => run(process.execPath, [MEMX, ...line.split(' ')], { cwd, env });
  memx.json = async (line) => {
    const { code, stdout, stderr } = await memx(`${line} --json`);
    if (code !== 0) throw new Error(`memx ${line} exited with ${code}: ${stderr}`);
    return JSON.parse(stdout);
  };
  memx.read = (path) => readFileSync(join(cwd, path), 'utf8');
  return Object.assign(memx, { cwd, env });
}

export const verdictsOf = ({ questions }) => questions.map(({ judge_verdict }) => judge_verdict);
