// Reviews a repository's merged commits with the running product, and counts the findings. See docs/benchmarks.md.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { deploy } from '../test/support/deployment.js';
import { startGitHub } from '../test/support/github.js';
import { cliFor } from '../test/support/shell.js';
import { projectOn } from './project.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    commits: { type: 'string', default: '30' },
    until: { type: 'string', default: 'HEAD' },
    findings: { type: 'boolean' },
  },
});
const [repository, name] = positionals;
if (!repository || !name?.includes('/') || !(Number(values.commits) >= 1)) {
  console.error('Usage: npm run bench:drift -- REPOSITORY OWNER/NAME [--commits 30] [--until HEAD] [--findings]');
  process.exit(2);
}

const gitIn =
  (cwd) =>
  (...args) =>
    execFileSync('git', args, { cwd, encoding: 'utf8', maxBuffer: Infinity }).trimEnd();
const git = gitIn(repository);
/** These say whether a reviewer would want each finding, by commit, kind, file and line. They are model-labelled. */
const verdicts = JSON.parse(readFileSync(new URL('drift-verdicts.json', import.meta.url), 'utf8'));
const commits = git('rev-list', '--first-parent', '--reverse', `--max-count=${values.commits}`, values.until).split(
  '\n',
);

function pullRequestOf(commit) {
  // GitHub puts the title of a pull request into the body of its merge commit.
  const message = git('log', '-1', '--format=%B', commit).replace(/^Merge pull request .*\n+/, '');
  const [title, ...body] = message.split('\n');
  return { title, body: body.join('\n'), baseCommit: git('rev-parse', `${commit}^`), headCommit: commit };
}

const github = await startGitHub(name);
const server = await deploy('embedded', { MEMORY_EMBEDDING_MODEL: 'off' });
try {
  // Memory is made from the repository as it was before the first of the commits.
  const served = gitIn(github.folder);
  served('fetch', '--quiet', git('rev-parse', '--absolute-git-dir'), `${commits.at(-1)}:refs/heads/later`);
  served('reset', '--quiet', '--hard', `${commits[0]}^`);
  served('remote', 'add', 'origin', github.url);
  const memory = cliFor(server, { MEMORY_PROJECT: 'drift' }, github.folder);
  await memory.json(['ingest']);
  await memory.json(['repos', 'connect', github.url, '--with-token'], { input: github.token });
  const refresh = await memory.json(['loops', 'run', 'context_pack_refresh']);
  await memory.json(['proposals', 'approve', ...refresh.proposalIds]);
  const again = await memory.json(['loops', 'run', 'context_pack_refresh']);
  console.log(`context_pack_refresh proposed ${refresh.proposalIds.length}, then ${again.output.proposals.length}`);

  const found = [];
  for (const [index, commit] of commits.entries()) {
    if (process.stderr.isTTY) process.stderr.write(`\r${index + 1} of ${commits.length}\r`);
    const pullRequest = pullRequestOf(commit);
    const { output } = await projectOn(server, 'drift').runLoop('reviewer_drift_detection', {
      payload: { pullRequest },
    });
    for (const { kind, file, line } of output.findings)
      found.push({ commit, kind, verdict: verdicts[`${commit.slice(0, 8)} ${kind} ${file}:${line}`] });
    if (values.findings && output.findings.length > 0)
      console.log(`\n${commit.slice(0, 8)} ${pullRequest.title}\n${output.report.split('\n\n')[2]}`);
  }

  console.log(
    `\n${commits.length} commits, ${new Set(found.map(({ commit }) => commit)).size} with findings. Verdicts are model-labelled.`,
  );
  for (const kind of [...new Set(found.map(({ kind }) => kind).sort()), 'all']) {
    const given = found.filter((finding) => kind === 'all' || finding.kind === kind).map(({ verdict }) => verdict);
    const count = (wanted) => given.filter((verdict) => verdict === wanted).length;
    console.log(
      `${kind}: ${given.length} findings, ${count('useful')} useful, ${count('noise')} noise, ${count(undefined)} not labelled`,
    );
  }
} finally {
  github.stop();
  await server.remove();
}
