// The import rules of docs/architecture.md. Tests, benchmarks and scripts stand outside them.
const ENGINE = 'services/evals/engine';
const OURS = '^(contracts|platform|checkout|services|server|cli|web)/';

/** An area may import these folders, where `$1` is what its own pattern captured. */
const mayImport = (name, from, folders) => ({
  name,
  severity: 'error',
  comment: 'This import crosses the layout in docs/architecture.md.',
  from,
  to: { path: OURS, pathNot: `^(${folders.join('|')})/` },
});

export default {
  forbidden: [
    {
      name: 'no-circles',
      severity: 'error',
      comment: 'These files import each other. Move what both need, even if it is only a type, to a file of its own.',
      from: { path: OURS },
      to: { circular: true },
    },
    mayImport('contracts', { path: '^contracts/' }, ['contracts']),
    mayImport('platform', { path: '^platform/' }, ['platform', 'contracts']),
    mayImport('checkout', { path: '^checkout/' }, ['checkout', 'contracts']),
    mayImport('services', { path: '^services/([^/]+)/' }, ['services/$1', 'contracts', 'platform', 'checkout']),
    mayImport('evals-engine', { path: `^${ENGINE}/` }, [ENGINE, 'contracts', 'platform', 'checkout']),
    mayImport('server', { path: '^server/' }, ['server', 'contracts', 'platform', 'services']),
    mayImport('cli', { path: '^cli/' }, ['cli', 'contracts', 'checkout', ENGINE]),
    mayImport('web', { path: '^web/' }, ['web', 'contracts']),
  ],
  options: {
    includeOnly: OURS,
    exclude: '^web/(\\.next|out)/',
    // Imports of types count too.
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'default'] },
  },
};
