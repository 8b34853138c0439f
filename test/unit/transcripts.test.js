import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TranscriptEntry } from '#contracts';
import { readHead, readBatch, readTranscript } from '../../cli/transcripts/read.ts';
import { newRecord, withUpload } from '../../services/agents/sessions/session-record.ts';
import { scratchFolder } from '../support/processes.js';
import { anyText, fc, holds } from '../support/properties.js';
import { claudeRecords, claudeTurn, codexRecords, jsonLines, SECRET } from '../support/transcripts.js';

const file = join(scratchFolder(), 'transcript.jsonl');
const read = (content) => (
  writeFileSync(file, Array.isArray(content) ? jsonLines(content) : content),
  readTranscript(file)
);
const prompts = (records) => read(records).entries.flatMap(({ kind, text }) => (kind === 'prompt' ? [text] : []));

const claude = claudeRecords();
const codex = codexRecords();
const CLAUDE = jsonLines(claudeTurn(claude));
const CODEX = jsonLines([
  codex.head,
  codex.message('user', '<environment_context>\n<cwd>/work/shop</cwd>\n</environment_context>'),
  codex.message('user', '# AGENTS.md instructions for /work/shop\n\nRemember that tabs are good'),
  codex.message('developer', 'Remember that our own hook said this'),
  codex.message('user', 'Add a café'),
  codex.record('event_msg', { type: 'user_message', message: 'Add a café' }),
  codex.call('shell', { command: ['bash', '-lc', 'make'] }, '{"output":"no rule","metadata":{"exit_code":2}}'),
  codex.tokens(100, 60, 5),
  codex.call('apply_patch', '*** Begin Patch\n*** Add File: a b.py\n+1\n*** End Patch', 'Success. Updated the files'),
  codex.call('shell_command', { command: 'cat log' }, 'Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 9'),
  codex.call('exec_command', { cmd: 'make all' }, 'Wall time: 1\nProcess running with session ID 7\nOutput:\nfirst'),
  codex.call('write_stdin', { session_id: 7 }, 'Wall time: 1\nProcess exited with code 3\nOutput:\nsecond'),
  codex.record('event_msg', { type: 'token_count', info: null }),
  codex.tokens(300, 200, 9),
  codex.tokens(300, 200, 9),
  codex.message('assistant', 'Added.'),
]);

describe('Claude Code', () => {
  test('gives a session as redacted entries with their lines', () => {
    expect(read(CLAUDE)).toMatchObject({
      agentCli: 'claude',
      sessionId: claude.sessionId,
      model: 'claude-test',
      branch: 'main',
      state: 'waiting',
      entries: [
        { kind: 'prompt', line: 1, text: 'Mend the rounding, 谢谢' },
        {
          line: 2,
          resultLine: 3,
          text: 'DEMO_API_KEY=[REDACTED] npm test',
          outcome: 'failed',
          exitCode: 1,
          output: 'expected 0.30\ntoken=[REDACTED]',
        },
        { kind: 'edit', line: 4, text: '- floor\n+ round', files: ['/work/shop/src/tax.js'], outcome: 'ok' },
        { kind: 'command', line: 6, exitCode: 0, output: '3 passed' },
        { kind: 'message', line: 8 },
      ],
    });
  });

  test('takes nothing for a prompt that a person did not type', () => {
    const { user, record, call } = claude;
    const rejection =
      "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";
    expect(
      prompts([
        record('attachment', { attachment: { type: 'hook_additional_context', content: 'injected' } }),
        user('injected', { isMeta: true }),
        user('injected', { isCompactSummary: true }),
        user('injected', { isSidechain: true }),
        user('injected', { origin: { kind: 'task-notification' } }),
        user('<task-notification>injected</task-notification>'),
        user('<local-command-stdout>injected</local-command-stdout>'),
        user('<command-name>/clear</command-name><command-args></command-args>'),
        user('[Request interrupted by user]'),
        call('mcp__x__y', {}, `${rejection}injected`, true),
        user(
          '<system-reminder>injected</system-reminder>one\n<system-reminder>injected</system-reminder> injected </system-reminder>',
        ),
        user([
          { type: 'text', text: '<ide_selection>injected</ide_selection>' },
          { type: 'text', text: '<my-tag> two' },
        ]),
        record('attachment', { attachment: { type: 'queued_command', commandMode: 'prompt', prompt: 'three' } }),
        call('Bash', { command: 'rm -r x' }, `${rejection}four`, true),
      ]),
    ).toEqual(['one', '<my-tag> two', 'three', 'four']);
  });

  const [first, second] = ['1', '2'].map((command) => claude.call('Bash', { command }, `out ${command}`));

  test("counts a reply's tokens once, at their largest", () => {
    const replies = [
      ['a', 1],
      ['b', 7],
      ['a', 30],
      ['a', 2],
    ].map(([id, output]) => claude.reply('x', { id, output }));
    expect(read(replies).tokens).toEqual({ input: 20, cacheRead: 200, cacheWrite: 40, output: 37 });
  });

  test('pairs results that come out of order', () => {
    expect(read([first[0], second[0], second[1], first[1]])).toMatchObject({
      state: 'working',
      entries: [
        { text: '2', output: 'out 2' },
        { text: '1', output: 'out 1' },
      ],
    });
  });

  test('gives a call without a result an unknown outcome', () => {
    expect(read([first[0], claude.user('Never mind')]).entries[0]).toMatchObject({ text: '1', outcome: 'unknown' });
  });

  test('takes /exit for the end of the session', () => {
    expect(read([first, claude.user('<command-name>/exit</command-name>')]).state).toBe('done');
  });
});

describe('Codex', () => {
  const child = codexRecords({ source: { subagent: { thread_spawn: { parent_thread_id: 'parent' } } } });

  test('gives a session in the same form as Claude Code', () => {
    expect(read(CODEX)).toMatchObject({
      agentCli: 'codex',
      sessionId: codex.sessionId,
      model: 'codex-test',
      state: 'waiting',
      tokens: { input: 100, cacheRead: 200, cacheWrite: 0, output: 9 },
      entries: [
        { kind: 'prompt', line: 6, text: 'Add a café' },
        { text: 'make', outcome: 'failed', exitCode: 2, output: 'no rule' },
        { kind: 'edit', files: ['/work/shop/a b.py'], outcome: 'ok' },
        { text: 'cat log', exitCode: 0, output: 'Exit code: 9' },
        { text: 'make all', exitCode: 3, output: 'first\nsecond' },
        { kind: 'message', text: 'Added.' },
      ],
    });
  });

  test("takes a subagent's task for no prompt", () => {
    expect(prompts([child.head, child.message('user', 'Do this part')])).toEqual([]);
  });

  test("ties a subagent to its parent's session", () => {
    writeFileSync(file, jsonLines([child.head, child.message('user', 'Do this part')]));
    expect(readHead(file)).toMatchObject({ sessionId: 'parent', subagent: child.sessionId });
  });
});

describe('reading', () => {
  test.each([CLAUDE, CODEX])('gives the same however the file is cut into writes and stretches (%#)', (clean) => {
    const bytes = Buffer.from(
      `\ufeff${clean.replace('\n', '\nnot json\n\n[]\n{"type":"new"}\n').replaceAll('\n', '\r\n')}`,
    );
    const whole = read(bytes);
    expect(whole.unreadable).toBe(2);
    expect(whole.entries.map(({ id }) => id)).toEqual(read(clean.trim()).entries.map(({ id }) => id));
    const lineEnds = [...bytes.keys()].filter((index) => bytes[index] === 10 || bytes[index] === 13);
    const cut = fc.oneof(fc.nat(bytes.length), fc.constantFrom(...lineEnds));
    holds(fc.array(cut), fc.integer({ min: 1, max: 4 }), (cuts, most) => {
      let [entries, saved, written] = [[], undefined, 0];
      writeFileSync(file, '');
      for (const end of [...cuts.sort((a, b) => a - b), bytes.length]) {
        appendFileSync(file, bytes.subarray(written, (written = end)));
        for (let stretch; !stretch?.isLast;) {
          stretch = readBatch(file, saved && JSON.parse(saved), { entries: most, bytes: Infinity });
          entries.push(...stretch.entries);
          expect((saved = JSON.stringify(stretch.cursor))).not.toContain(SECRET);
        }
      }
      expect(entries).toEqual(whole.entries);
      expect(JSON.parse(saved)).toMatchObject({ unreadable: 2, known: { state: whole.state } });
    });
  });

  test('starts again in a file that was cut short or replaced', () => {
    writeFileSync(file, CLAUDE);
    const { cursor } = readBatch(file);
    expect(readBatch(file, cursor)).toMatchObject({ from: cursor.offset, entries: [] });
    for (const content of [CLAUDE.slice(0, 900), CLAUDE.replace('It rounds', 'It floors'), CODEX + CODEX]) {
      writeFileSync(file, content);
      expect(readBatch(file, cursor)).toMatchObject({ from: 0, entries: readTranscript(file).entries });
    }
  });

  describe('a file with very long lines', () => {
    let entries, unreadable;

    beforeAll(() => {
      const image = { type: 'image', source: { data: 'A'.repeat(2e6) } };
      ({ entries, unreadable } = read([
        claude.user([image, { type: 'text', text: 'See this' }]),
        claude.call('Bash', { command: 'yes' }, '"é\u0001\\'.repeat(2e5)),
        { numbers: Array(6e5).fill(1) },
        claude.call('Bash', { command: 'make' }, `Exit code 1\nstart\n${'filler\n'.repeat(2000)}end`, true),
      ]));
    });

    test('keeps the words of a giant line', () => {
      expect(unreadable).toBe(1);
      expect(entries.map(({ text, line }) => [text, line])).toEqual([
        ['See this', 1],
        ['yes', 2],
        ['make', 5],
      ]);
    });

    test('keeps the two ends of long output', () => {
      expect(entries[2].output).toMatch(/^start[^]{3992}end$/);
    });
  });

  test('gives entries that the server accepts, whatever stands in a field', () => {
    const records = (CLAUDE + CODEX).trim().split('\n');
    const paths = (value) =>
      typeof value === 'object' && value
        ? Object.keys(value).flatMap((key) => [[key], ...paths(value[key]).map((path) => [key, ...path])])
        : [];
    const spoil = (line, pick, junk) => {
      const record = JSON.parse(line);
      const path = paths(record)[pick % paths(record).length];
      path.slice(0, -1).reduce((value, key) => value[key], record)[path.at(-1)] = junk;
      return record;
    };
    holds(
      fc.boolean(),
      fc.infiniteStream(fc.tuple(fc.nat(), fc.oneof(fc.jsonValue({ maxDepth: 1 }), anyText))),
      (isCodex, junk) => {
        writeFileSync(file, jsonLines(records.slice(isCodex ? 8 : 0).map((line) => spoil(line, ...junk.next().value))));
        const { entries } = readBatch(file);
        expect(TranscriptEntry.array().parse(entries)).toEqual(entries);
      },
    );
  });

  test('refuses UTF-16', () => {
    expect(() => read(Buffer.from(CLAUDE, 'utf16le'))).toThrow('UTF-8');
  });

  test('says that a file is missing', () => {
    expect(() => readTranscript(`${file}.gone`)).toThrow('no transcript at');
  });

  test('says that a folder is not a file', () => {
    expect(() => readTranscript(scratchFolder())).toThrow('not a file');
  });
});

test('an upload that is repeated late changes nothing of a session', () => {
  const uploads = ['working', 'waiting', 'working', 'waiting'].map((state, index) => ({
    hostname: 'h',
    entries: [],
    state,
    model: `m${index}`,
    to: index + 1,
    lastActivityAt: new Date(index >> 1).toISOString(),
  }));
  const after = (list) => list.reduce((record, upload) => withUpload(record, upload, []), newRecord(uploads[0]));
  holds(fc.shuffledSubarray([...uploads, ...uploads], { minLength: 8 }), (list) => {
    expect(after(list)).toEqual(after(uploads));
  });
});
