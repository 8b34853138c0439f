import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';

/** Fastify requires these ES modules, which Node can do and Jest cannot, so they are compiled to CommonJS. */
const REQUIRED_MODULES = '(?:path-to-regexp|cookie|content-disposition|content-type)';

const common = {
  transform: { '\\.ts$': '@swc/jest', [`/node_modules/${REQUIRED_MODULES}/.*\\.js$`]: '@swc/jest' },
  transformIgnorePatterns: [`/node_modules/(?!(?:.*/)?${REQUIRED_MODULES}/)`],
  extensionsToTreatAsEsm: ['.ts'],
};

/** In `npm test` these run in a cluster, and the other behaviour suites in embedded mode. */
const CLUSTER_FIRST = ['hooks', 'watchers', 'cli', 'loops'];
/** These run in the slow tier alone. */
const ALWAYS_SLOW = [
  // They restart a deployment many times, or load thousands of memories.
  'restarts',
  'loops-restarts',
  'large-projects',
  // A unit or medium suite on the same subject is their quick check.
  'purge',
  'review',
  'evals',
  'workspace-services',
  'loops-github',
  'loop-ci-triage',
  'loop-context-pack-refresh',
  'loop-draft-pr',
  'loop-issue-triage',
  'loop-reviewer-drift',
  'loop-skill-mining',
];
/** These are about what the CLI does on its own machine, which is the same in either mode. */
const NEVER_IN_CLUSTER = ['setup', 'evals', 'memx'];
/** This medium suite runs in the slow tier, since it spends its time starting git. `first-day` is its quick check. */
const SLOW_MEDIUM = ['test/medium/history.test.js'];

const filesIn = (tier) => globSync(`test/${tier}/*.test.js`, { cwd: import.meta.dirname });
const behaviourSuites = (...names) => names.map((name) => `test/behaviour/${name}.test.js`);
const without = (files, others) => files.filter((file) => !others.includes(file));

/** Each mode's suites in the two tiers. The medium tests that can use any server run against a built one too. */
const portable = filesIn('medium').filter((file) =>
  readFileSync(join(import.meta.dirname, file), 'utf8').includes('support/any-server.js'),
);
const allSuites = filesIn('behaviour');
const quick = {
  embedded: without(allSuites, behaviourSuites(...CLUSTER_FIRST, ...ALWAYS_SLOW)),
  cluster: behaviourSuites(...CLUSTER_FIRST),
};
const slow = {
  embedded: [...without(allSuites, quick.embedded), ...portable],
  cluster: [...without(allSuites, [...quick.cluster, ...behaviourSuites(...NEVER_IN_CLUSTER)]), ...portable],
};

const project = (displayName, setUp, files, globals = {}) => ({
  ...common,
  displayName,
  testMatch: files.map((file) => `<rootDir>/${file}`),
  globalSetup: `./test/support/set-up/${setUp}.js`,
  globals,
});
const inEachMode = (suites) => Object.entries(suites).map(([MODE, files]) => project(MODE, MODE, files, { MODE }));

const config = (projects, maxWorkers) => ({
  globalTeardown: './test/support/set-up/servers.js',
  reporters: ['default', './test/support/closing-line.js'],
  // Generous, because this only ends a test that hangs: speed is measured in bench/.
  testTimeout: 180_000,
  maxWorkers,
  testSequencer: './test/support/slowest-first.js',
  projects,
});

export const slowConfig = config(
  [...inEachMode(slow), project('medium', 'medium', SLOW_MEDIUM), project('slow', 'embedded', filesIn('slow'))],
  2,
);

export default config(
  [
    project('unit', 'unit', filesIn('unit')),
    project('medium', 'medium', without(filesIn('medium'), SLOW_MEDIUM)),
    ...inEachMode(quick),
    project('system', 'embedded', filesIn('system')),
  ],
  // One more than two cores can keep busy, since tests also wait for timers and servers.
  3,
);
