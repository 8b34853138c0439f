const common = {
  transform: { '\\.ts$': '@swc/jest' },
  extensionsToTreatAsEsm: ['.ts'],
};

const inMode = (mode) => ({
  ...common,
  displayName: mode,
  testMatch: ['<rootDir>/test/behaviour/*.test.js'],
  globals: { MODE: mode },
  globalSetup: `./test/support/set-up/${mode}.js`,
});

export default {
  globalTeardown: './test/support/set-up/servers.js',
  reporters: ['default', './test/support/closing-line.js'],
  // Generous, because this only ends a test that hangs: speed is measured in bench/.
  testTimeout: 180_000,
  maxWorkers: 2,
  testSequencer: './test/support/slowest-first.js',
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: ['<rootDir>/test/unit/*.test.js'],
      globalSetup: './test/support/set-up/unit.js',
    },
    inMode('embedded'),
    // These are about what the CLI does on its own machine, which is the same in either mode.
    { ...inMode('cluster'), testPathIgnorePatterns: ['/(setup|evals|memx)\\.test'] },
    {
      ...common,
      displayName: 'system',
      testMatch: ['<rootDir>/test/system/*.test.js'],
      globalSetup: './test/support/set-up/embedded.js',
    },
  ],
};
