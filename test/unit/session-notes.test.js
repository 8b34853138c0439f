import { CONTEXT_HEADING } from '#contracts';
import { composeNote } from '../../services/memory/notes/compose.ts';
import { noteDays } from '../../services/memory/notes/note-retention.ts';
import { isWorthNoting, tasksOf } from '../../services/memory/notes/tasks.ts';
import { turnsOf } from '../../services/memory/notes/turns.ts';
import { anyText, fc, holds, prose } from '../support/properties.js';
import { edit, entriesOf, reply } from '../support/transcripts.js';

const notesOf = (...steps) =>
  tasksOf(turnsOf(entriesOf(...steps)))
    .filter(isWorthNoting)
    .map((task) => composeNote(task));
const noteOf = (...steps) => {
  const notes = notesOf(...steps);
  expect(notes).toHaveLength(1);
  return notes[0];
};
const ran = (outcome, output) => ({ kind: 'command', text: 'npm test', outcome, output });
const looked = { kind: 'tool', text: 'Read', outcome: 'ok' };

const ROUNDING = [
  'Invoice totals are a cent off on some orders',
  reply('The invoice sum is rounded once. I will round it half up.'),
  'That is wrong for the tax office: round each invoice line half to even, then add them',
  edit('src/invoice.ts', 'const rounded = lines.map(roundHalfEven);'),
  reply('Each invoice line is now rounded by `roundHalfEven` before the sum.'),
];
const LOGIN = [
  'Password reset mails arrive twice whenever somebody double-clicks the button',
  edit('src/reset.ts', 'button.disabled = isSending;'),
  reply('The button stays disabled while a mail is being sent.'),
];

describe('a note', () => {
  test('quotes only the problem, the ruling and the outcome', () => {
    expect(noteOf(...ROUNDING).text).toBe(
      [`User: ${ROUNDING[0]}`, `User: ${ROUNDING[2]}`, `Agent: ${ROUNDING[4].text}`].join('\n'),
    );
  });

  test('is tied to what was edited and named', () => {
    expect(noteOf(...ROUNDING, 'The same goes for lib/credit-note.ts')).toMatchObject({
      edited: ['src/invoice.ts'],
      named: ['lib/credit-note.ts', 'roundHalfEven'],
    });
  });

  test('gives the question that a bare answer belongs to', () => {
    const { text } = noteOf(
      ...ROUNDING,
      'Could credit notes share it?',
      reply('They could. Shall I move it to money.ts?'),
      'yes',
      edit('money.ts'),
      reply('Moved.'),
    );
    expect(text).toMatch(/Shall I move it to money\.ts\?\nUser: yes\n/);
  });

  test('keeps the outcome when the last turn only takes leave', () => {
    const steps = [
      'We retry uploads at most seven times, since eight trips the limiter',
      reply('So MAX_TRIES stays 7.'),
      'Right',
      reply('Noted.'),
    ];
    expect(noteOf(...steps).text).toContain('MAX_TRIES stays 7');
  });

  test('leaves out work that a later turn did over', () => {
    const { text } = noteOf(
      ...ROUNDING,
      'Add a test of invoice rounding',
      edit('src/invoice.test.ts'),
      reply('The test uses whole euros.'),
      'That proves nothing, use half cents',
      edit('src/invoice.test.ts'),
      reply('The test uses half cents.'),
    );
    expect(text).not.toContain('whole euros');
  });

  test("holds nothing of a tool's output, even where the agent pastes it", () => {
    const pasted = reply('Fixed. The run printed:\n```\nmarker-one\n3 passed\n```');
    const { text } = noteOf(
      'Mend the failing invoice test',
      ran('failed', 'marker-two'),
      ran('ok', 'marker-three'),
      pasted,
    );
    expect(text).not.toContain('marker');
  });

  test("holds no word of a subagent's", () => {
    expect(noteOf(...ROUNDING, { ...reply('Found by a helper'), subagent: 'a1' }).text).not.toContain('helper');
  });

  test.each([
    ["a hook's answer", `${CONTEXT_HEADING}\nAbout this request:\n- Deploys go out on Tuesday`],
    ['an entry of a pack', '- (m_0123456789ab) Deploys go out\n  on Tuesday'],
  ])('does not learn back %s that was pasted', (_, told) => {
    const { text } = noteOf(`${ROUNDING[0]}\n\n${told}`, ROUNDING[3], reply(`${told}\n\nIt is mended.`));
    expect(text).toBe(`User: ${ROUNDING[0]}\nAgent: It is mended.`);
  });

  test('marks where it cuts the middle of a long reply', () => {
    const filler = Array.from({ length: 100 }, (_, index) => `Step ${index} went well.`).join(' ');
    const { text } = noteOf(
      ROUNDING[0],
      ROUNDING[3],
      reply(`The cause was a float. ${filler} Cents are now integers.`),
    );
    expect(text).toMatch(/The cause was a float\..* \[…\] .*Cents are now integers\.$/);
  });
});

describe('a session', () => {
  test('on two subjects leaves two notes', () => {
    expect(notesOf(...ROUNDING, ...LOGIN).map(({ edited }) => edited)).toEqual([['src/invoice.ts'], ['src/reset.ts']]);
  });

  test("is not split at an answer to the agent's question", () => {
    const steps = [
      ROUNDING[0],
      ROUNDING[3],
      reply('Done. Anything that I should know?'),
      'Auditors sample thirty ledgers each quarter',
      reply('I see.'),
    ];
    expect(notesOf(...steps)).toHaveLength(1);
  });

  test.each([
    ['a greeting', ['Good morning!', reply('Good morning. What shall we do?')]],
    ['a question', ['Where is the tax computed?', looked, reply('In src/tax.ts.')]],
    ['a request to look', ['list the files under src and their sizes', reply('There are three.')]],
    ['a command that only prints', ['run git log for the last five commits', ran('ok', ''), reply('Here they are.')]],
    [
      'questions and thanks',
      [
        'How does the cache expire?',
        reply('By age.'),
        'And who clears the cache?',
        reply('A job.'),
        'Great, thanks. Good to know.',
      ],
    ],
  ])('with only %s leaves none', (_, steps) => {
    expect(notesOf(...steps)).toEqual([]);
  });

  test.each([
    ['a rule that is only stated', ['In this repository we use pnpm and never npm', reply('Understood.')]],
    [
      'a ruling after a question',
      [
        'Redis or Postgres for the queue?',
        reply('Redis is quicker.'),
        'No, the queue stays in Postgres',
        reply('Fine.'),
      ],
    ],
    [
      'a failure that was overcome',
      ['Why do the tests hang?', ran('failed'), ran('ok'), reply('The database was down.')],
    ],
  ])('with %s leaves one', (_, steps) => {
    expect(notesOf(...steps)).toHaveLength(1);
  });
});

const step = fc.oneof(
  prose(30),
  anyText,
  fc.oneof(prose(300), anyText).map(reply),
  fc.constantFrom('a.ts', 'b.ts').map((path) => edit(path)),
);

describe('the notes of any session', () => {
  const always = (check) => holds(fc.array(step, { maxLength: 20 }), (steps) => notesOf(...steps).forEach(check));

  test('split no character', () => always(({ text }) => expect(text).toBe(text.toWellFormed())));

  test('name the speaker of each line', () =>
    always(({ text }) => {
      for (const line of text.split('\n')) expect(line).toMatch(/^(?:User|Agent): /);
    }));
});

test('a session that goes on keeps the tasks that it had begun', () => {
  holds(fc.array(step, { maxLength: 15 }), fc.array(step, { maxLength: 8 }), (steps, more) => {
    const startsOf = (...all) => tasksOf(turnsOf(entriesOf(...all))).map(([{ id }]) => id);
    const before = startsOf(...steps);
    expect(startsOf(...steps, 'Something else', ...more).slice(0, before.length)).toEqual(before);
  });
});

test.each([
  [365, 30, 365],
  [365, 90, 365],
  [365, 7, 7],
  [3, 7, 3],
])('with %i days for notes and %i for transcripts, a note is kept %i days', (notes, sessions, days) => {
  expect(noteDays({ MEMORY_NOTE_DAYS: notes, MEMORY_SESSION_DAYS: sessions })).toBe(days);
});
