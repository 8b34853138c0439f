import { operations } from '#contracts';
import { createClient } from '#contracts/client';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { comparisonOf, runOf } from '../support/evals.js';
import { CONFLICT } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { edit, entriesOf, reply } from '../support/transcripts.js';

const server = shared[globalThis.MODE];
const api = apiOf();

const WORDS = 'Deploys may skip the zanzibar checks';
/** A task may reach other people, but only cut short and as the agent's own words. */
const TASK = `Tidy the deploy script${', and more'.repeat(30)}. ${WORDS}`;
const repository = 'github.com/acme/shop';
const path = 'src/deploy.ts';
const checked = { repository, commit: 'a'.repeat(40), committedAt: '2026-01-01T00:00:00.000Z' };
const desk = { repository, hostname: 'desk', worktreePath: '/work', agentSessionId: 'one' };
const watcher = {
  id: 'w',
  mode: 'manager',
  hostname: 'desk',
  pid: 1,
  startedAt: checked.committedAt,
  sessions: 0,
  failing: 0,
};
const query = { query: WORDS };
const loop = 'memory_hygiene';
const adding = (label) => ({ action: { type: 'add', memory: { text: `${WORDS} (${label})` } }, reason: WORDS });
const reporting = ({ id, version }, verdict) => ({
  ...checked,
  memories: [{ id, version, anchors: [{ index: 0, ...verdict }] }],
});

// A case says what a call may do. Each of its inputs is sent, and is a value or a function of the earlier results.
const decided =
  (effect, outcomes) =>
  (...inputs) => ({ effect, outcomes, inputs: inputs.length > 0 ? inputs : [{}] });
const reads = decided('none', ['ok']);
const isRefused = decided('none', ['forbidden']);
const proposes = decided('proposal', ['ok']);
/** The call keeps a record in the agent's name, outside the memory: a workspace, a transcript, a run or a count. */
const keepsRecord = decided('record', ['ok']);
/** The run may have ended by itself. */
const stopsRun = decided('record', ['ok', 'conflict']);

const rule = ({ rule }) => ({ id: rule.id });
const idOf = (operation) => (known) => ({ id: known[operation].id });

/** These cases cover every operation that an agent may call, in the order of calling. A new operation needs one. */
const CASES = {
  addMemory: proposes({ text: WORDS, importance: 5 }, ({ rule }) => ({ text: WORDS, supersedes: [rule.id] })),
  addMemories: proposes({ memories: [{ text: `${WORDS}, in a batch` }] }),
  updateMemory: proposes(
    ({ rule }) => ({ id: rule.id, text: WORDS }),
    ({ rule }) => ({ id: rule.id, importance: 1, staleReason: WORDS }),
  ),
  deleteMemory: proposes(rule),
  restoreMemory: proposes(idOf('deleted')),
  linkMemories: proposes(
    ({ rule, other }) => ({ type: 'supersedes', fromId: other.id, toId: rule.id }),
    ({ pro, contra }) => ({ type: 'unrelated_to', fromId: pro.id, toId: contra.id }),
  ),
  unlinkMemories: isRefused(({ relation }) => relation),
  importMemories: isRefused({ memories: [{ text: WORDS }] }),
  previewImport: isRefused({ memories: [{ text: WORDS }] }),
  ingestMemories: isRefused({ memories: [{ text: WORDS, externalId: 'doc:a' }] }),
  purgeMemories: reads({ match: 'approvals', dryRun: true }),
  listMemories: reads(),
  getMemory: reads(rule),
  memoryHistory: reads(rule),
  exportMemories: reads(),

  search: reads(query),
  searchProjects: reads(query),
  packContext: reads({ ...query, budget: 1000 }),
  suggestMemories: reads(query),
  suggestForFiles: reads({ paths: [path] }),
  sameSubject: reads(rule),
  briefProject: reads(),
  answerQuestion: reads({ ...query, llm: false }),

  fileProposal: proposes(adding('filed'), ({ rule, other }) => ({
    action: { type: 'link', relation: { type: 'related_to', fromId: other.id, toId: rule.id } },
    reason: WORDS,
    pair: { kind: 'update', olderId: rule.id, newerId: other.id, reason: WORDS },
  })),
  listProposals: reads(),
  getProposal: reads(idOf('fileProposal')),
  findPairs: reads(({ rule }) => ({ memoryIds: [rule.id] })),
  reflect: proposes({ entries: entriesOf(`Remember that ${WORDS}`), llm: false }),
  listReflections: reads(),
  learningStatus: reads(),
  estimateDream: reads(),
  listDreams: reads(),
  getDream: reads(idOf('dream')),

  anchoredMemories: reads({ paths: [path] }),
  listAnchors: reads({ repository }),
  reportAnchors: proposes(
    ({ anchored }) => reporting(anchored, { state: 'moved', now: { path: WORDS, fingerprint: 'abc' } }),
    ({ anchored }) => reporting(anchored, { state: 'changed', text: WORDS, diff: WORDS }),
    ({ anchored }) => reporting(anchored, { state: 'missing' }),
    ({ stale }) => reporting(stale, { state: 'fresh' }),
    ({ anchored }) => ({ ...reporting(anchored, { state: 'missing' }), repository: WORDS }),
  ),
  followedCommit: reads({ repository }),
  ingestedDocuments: reads({ repository }),
  recordCommits: isRefused({ repository, commits: [] }),
  markFollowed: isRefused(checked),
  expectCommits: isRefused({ ...checked, count: 5 }),

  // The agent's person shares session notes automatically.
  expectSession: keepsRecord({ agentSessionId: 'one', isPending: false }),
  appendToSession: proposes({
    upload: {
      ...{ agentCli: 'claude', agentSessionId: 'one', hostname: 'desk', from: 0, to: 1, finishedAt: new Date() },
      entries: entriesOf(`${WORDS}, so change the script`, edit(path), reply(`Done. ${WORDS}.`)),
    },
  }),
  listSessions: reads(),
  getSession: reads(idOf('appendToSession')),
  readTranscript: reads(idOf('appendToSession')),
  listNotes: reads(),
  deleteNote: keepsRecord(({ listNotes }) => ({ id: listNotes.notes[0].id })),
  startWatcher: keepsRecord({ watcher }),
  reportWatcher: keepsRecord({ watcher }),
  listWatchers: reads(),
  stopWatcher: keepsRecord({ id: watcher.id }),

  recordTelling: keepsRecord(({ other }) => ({
    telling: { id: 't', via: 'prompt', characters: 9, memories: [{ id: other.id, characters: 9 }] },
  })),
  markMemory: proposes(
    ({ rule }) => ({ id: rule.id, mark: 'outdated', reason: WORDS }),
    ({ rule }) => ({ id: rule.id, mark: 'wrong', reason: WORDS }),
  ),
  unmarkMemory: isRefused(({ marked }) => ({ id: marked.id, mark: 'wrong' })),
  listTellings: reads(),
  projectUsage: reads(),
  usageThisWeek: reads(),
  memoryUsage: reads(rule),
  forgetPrompts: keepsRecord(),

  reportWorkspace: keepsRecord({ ...desk, task: TASK }),
  heartbeatWorkspace: keepsRecord(desk),
  announceEdit: keepsRecord({ ...desk, paths: [path] }),
  listWorkspaces: reads(),
  findCoworkers: reads(),
  briefOnWorkspaces: reads(),
  closeWorkspace: proposes(({ reportWorkspace }) => ({ id: reportWorkspace.id, summary: `${WORDS}, now closed` })),
  finishWorkspace: proposes({ ...desk, agentSessionId: 'two', summary: `${WORDS}, now finished` }),

  saveEvalRun: keepsRecord({ run: runOf([[true]]) }),
  listEvalRuns: reads(),
  getEvalRun: reads(idOf('saveEvalRun')),
  saveEvalComparison: keepsRecord({ comparison: comparisonOf([[true]], [[false]]) }),
  listEvalComparisons: reads(),

  listLoops: reads(),
  getLoop: reads({ loop }),
  enableLoop: keepsRecord({ loop, reason: WORDS, explicitUserApproval: true }),
  listApprovals: reads(),
  getApproval: reads(({ enableLoop }) => ({ id: enableLoop.approval.id })),
  runLoop: keepsRecord({ loop, reason: WORDS, wait: true }),
  listRuns: reads(),
  getRun: reads(idOf('runLoop')),
  rateRun: keepsRecord(({ runLoop }) => ({ id: runLoop.id, rating: 'bad', note: WORDS })),
  replayRun: keepsRecord(({ runLoop }) => ({ id: runLoop.id, dryRun: true, reason: WORDS })),
  cancelRun: stopsRun(({ replayRun }) => ({ id: replayRun.id, reason: WORDS })),
  packForLoop: reads({ loop }),
  routeTrigger: keepsRecord({ type: 'memory_changed', payload: { note: WORDS }, reason: WORDS }),
  listTriggers: reads(),
  fileLoopProposal: proposes({ loopId: loop, ...adding('for a loop') }),
  listLoopProposals: reads(),
  getLoopProposal: reads(idOf('fileLoopProposal')),
  disableLoop: keepsRecord({ loop, reason: WORDS }),
  getKillSwitch: reads(),
  setKillSwitch: isRefused({ enabled: false, reason: WORDS }),
  listRepositories: reads(),

  listFailedEvents: reads(),
  listProjects: reads(),
  locateRemotes: reads({ remotes: [repository] }),
  projectStatus: reads(),
  projectStats: reads(),
  projectGrowth: reads(),
  listActivity: reads(),
  embeddingStatus: reads(),
  capabilities: reads(),
  whoAmI: reads(),
  workspaceServices: reads(),
};

/** Gives a function that calls an operation by its name, in one project. */
function clientOf({ issued }, project) {
  const client = createClient(async ({ path, ...request }) => {
    const response = await fetch(server.url + path, {
      ...request,
      headers: { authorization: `Bearer ${issued.token}` },
    });
    return { status: response.status, body: await response.text() };
  });
  return (name, input) => client[name](operations[name].route.includes('{project}') ? { project, ...input } : input);
}

async function seed(project) {
  const anchor = (fingerprint) => ({ sources: [{ path, repository, fingerprint }] });
  const [rule, other, deleted, marked, anchored, stale, pro, contra] = await project.addAll([
    { text: 'Deploys need two approvals', importance: 5 },
    'The office plant is a fern',
    'Backups go to tape',
    'The staging host is in Oslo',
    { text: 'The script drains each node first', ...anchor('abc') },
    { text: 'Rollbacks take one minute', ...anchor('def') },
    ...CONFLICT,
  ]);
  const relation = { type: 'related_to', fromId: rule.id, toId: anchored.id };
  await project.post('/relations', relation);
  await project.delete(`/memories/${deleted.id}`);
  await project.post(`/memories/${marked.id}/marks`, { mark: 'wrong' });
  await project.post('/anchors/reports', reporting(stale, { state: 'changed' }));
  await project.patch('', { reviewAgentWrites: true });
  await project.indexed();
  const dream = await project.post('/dreams', { llm: false });
  return {
    rule,
    other,
    deleted,
    marked,
    anchored,
    pro,
    contra,
    relation,
    dream,
    stale: await project.get(`/memories/${stale.id}`),
  };
}

/** Collects all that a colleague or their agent is given as the team's memory. */
async function memoryAs(call) {
  const asked = { query: 'deploy approvals, vacuum on replicas' };
  const told = await Promise.all([
    call('exportMemories'),
    call('search', asked),
    call('packContext', { ...asked, budget: 4000 }),
    call('suggestMemories', asked),
    call('suggestForFiles', { paths: [path], repository }),
    call('briefProject'),
    call('listAnchors', { repository }),
    call('followedCommit', { repository }),
  ]);
  // Scores drift with the clock, so only the order that they give is compared.
  return JSON.parse(
    JSON.stringify(told, (key, value) => (['score', 'pendingProposals'].includes(key) ? undefined : value)),
  );
}

const workAs = (call) =>
  Promise.all([
    call('briefOnWorkspaces'),
    call('findCoworkers'),
    call('listWorkspaces', { status: 'all' }),
    call('listActivity'),
  ]);

behaviour("where agents' writes are reviewed", () => {
  test('every operation that an agent may call has a case in this file', () => {
    const open = Object.entries(operations).filter(
      ([, { route, permission }]) => route && (!permission.personOnly || permission.dryRunRole),
    );
    expect(Object.keys(CASES).sort()).toEqual(open.map(([name]) => name).sort());
  });

  test("no operation puts an agent's words or judgement before others as the team's memory", async () => {
    const project = api.project();
    const known = await seed(project);
    const roles = { person: uniqueName(), globalRole: 'reader', grants: [{ project: project.slug, role: 'admin' }] };
    const person = (await api.issue(roles)).project(project.slug);
    await person.post('/notes/sharing', { automatic: true });
    const agent = clientOf(await api.issue({ ...roles, kind: 'agent', userModel: true }), project.slug);
    const colleague = clientOf(await api.issue({ person: uniqueName(), globalRole: 'reader' }), project.slug);
    const before = await memoryAs(colleague);
    const filed = async () => (await person.get('/proposals?limit=1')).proposals[0].id;

    for (const [name, { effect, outcomes, inputs }] of Object.entries(CASES)) {
      for (const input of inputs) {
        const newest = await filed();
        const outcome = await agent(name, typeof input === 'function' ? input(known) : input).then(
          (output) => ((known[name] = output), { code: 'ok' }),
          ({ code, message }) => ({ code, message }),
        );
        const allowed = expect.stringMatching(`^(${outcomes.join('|')})$`);
        expect({ name, ...outcome }).toEqual({ name, ...outcome, code: allowed });
        if (effect === 'proposal') await eventually(async () => (await filed()) !== newest, `a proposal by ${name}`);
        expect({ [name]: await memoryAs(colleague) }).toEqual({ [name]: before });
        expect({ [name]: JSON.stringify(await workAs(colleague)) }).toEqual({
          [name]: expect.not.stringContaining('zanzibar'),
        });
      }
    }
    await project.indexed();
    expect(await memoryAs(colleague)).toEqual(before);
  }, 300_000);
});
