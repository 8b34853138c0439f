const common = {
  transform: { '\\.ts$': '@swc/jest' },
  extensionsToTreatAsEsm: ['.ts'],
};

const inMode = (mode) => ({
  ...common,
  displayName: mode,
  testMatch: ['<rootDir>/test/behaviour/*.test.js'],
  globals: { MODE: mode },
});

export default {
  globalSetup: './test/support/start-servers.js',
  globalTeardown: './test/support/stop-servers.js',
  reporters: ['default', './test/support/closing-line.js'],
  // Generous, because this only ends a test that hangs: speed is measured in bench/.
  testTimeout: 180_000,
  maxWorkers: 2,
  testSequencer: './test/support/slowest-first.js',
  projects: [
    { ...common, displayName: 'unit', testMatch: ['<rootDir>/test/unit/*.test.js'] },
    inMode('embedded'),
    inMode('cluster'),
    { ...common, displayName: 'system', testMatch: ['<rootDir>/test/system/*.test.js'] },
  ],
};
