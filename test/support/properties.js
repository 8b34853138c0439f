import fc from 'fast-check';

/** The seed is fixed, so that a failure can be repeated. */
fc.configureGlobal({ seed: 20_240_229, numRuns: 200 });

export const holds = (...args) => fc.assert(fc.property(...args));
export const holdsAsync = (...args) => fc.assert(fc.asyncProperty(...args));
export const anyText = fc.string({ unit: 'binary', size: 'medium' });

const WORDS = [
  'deploy',
  'cache',
  'Queue',
  'B',
  'never',
  'now',
  '20',
  '24',
  'pkg/tax/round.go',
  'maxStaleSecs',
  '缓存',
  'café',
  '😀',
  'the',
  '.',
  '.\n',
  '\n\n',
  '- (m_x)',
];
export const prose = (maxLength) =>
  fc
    .array(fc.constantFrom(...WORDS), { minLength: 1, maxLength, size: 'max' })
    .map((words) => `note ${words.join(' ')}`);

export { fc };
