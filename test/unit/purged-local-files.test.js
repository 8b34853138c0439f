import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eraseLocalCopies } from '../../cli/purge/local-files.ts';
import { savedHistory, saveLine } from '../../cli/repl/history.ts';
import { readBatch } from '../../cli/transcripts/read.ts';
import { progressOf, saveProgress } from '../../cli/watcher/progress.ts';
import { scratchFolder } from '../support/processes.js';
import { claudeRecords, jsonLines } from '../support/transcripts.js';

beforeEach(() => (process.env.MEMORY_HOME = scratchFolder('home')));

test("a purge by text takes its lines out of the prompt's history for good", () => {
  ['search Quokka', 'search wombat'].forEach(saveLine);
  eraseLocalCopies({ match: 'quokka' });
  saveLine('stats');
  expect(savedHistory()).toEqual(['stats', 'search wombat']);
});

test("a purge by id or tag takes every query out of the prompt's history", () => {
  ['search quokka', 'stats'].forEach(saveLine);
  eraseLocalCopies({});
  expect(savedHistory()).toEqual(['stats']);
});

test('a purge erases a call whose result a watcher has yet to read', () => {
  const file = join(scratchFolder(), 'session.jsonl');
  const { user, call } = claudeRecords();
  const unanswered = ['grep quokka .', 'ls'].map((command) => call('Bash', { command }, '')[0]);
  writeFileSync(file, jsonLines([user('Look around'), ...unanswered]));
  saveProgress({ file, sent: 0, cursor: readBatch(file).cursor });
  eraseLocalCopies({ match: 'quokka' });
  expect(progressOf(file).cursor.known.open.map(({ entry }) => entry.text)).toEqual(['[PURGED]', 'ls']);
});
