import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { uniqueName } from './api.js';
import { loopOf } from './loops.js';

export const SENTENCE = 'Always feed the quokka at noon';

/** Makes a project, with clients for its owner, a colleague and an agent. */
export async function teamOf(api) {
  const project = api.project();
  await project.add('A neighbour that stays');
  const as = async (token) => (await api.issue({ person: uniqueName(), ...token })).project(project.slug);
  return {
    project,
    colleague: await as({ globalRole: 'writer' }),
    agent: await as({ globalRole: 'writer', kind: 'agent' }),
    as,
  };
}

/** Lists the files under a folder whose bytes hold the word, in any letter case. */
export function filesHolding(folder, word) {
  const pattern = new RegExp(word, 'i');
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => pattern.test(readFileSync(file, 'latin1')))
    .map((file) => relative(folder, file));
}

export function uploadEntries(project, texts, more) {
  const entries = texts.map((text, index) => ({ id: `e${index}`, kind: 'prompt', line: index + 1, at: null, text }));
  const upload = { agentCli: 'codex', agentSessionId: 'x', hostname: 'h', from: 0, to: 9, entries, ...more };
  return project.post('/sessions', { upload });
}

export const transcriptOf = async (project, id) =>
  (await project.get(`/sessions/${id}/entries`)).entries.map(({ text }) => text);

export const triage = (project, text, options) =>
  loopOf(project, 'ci_failure_triage').run({ payload: { log: `npm test\nError: ${text}\nexit 1` }, ...options });

export const PLACE = { repository: 'example.com/acme/shop', hostname: 'h', worktreePath: '/w' };
