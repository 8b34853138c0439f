import { dirname, relative, resolve, sep } from 'node:path';

const ROOT = resolve(import.meta.dirname, '..');

/** What each area may import besides itself. Tests and benchmarks stand outside these. */
const ALLOWED = {
  contracts: [],
  platform: ['contracts'],
  checkout: ['contracts'],
  services: ['contracts', 'platform', 'checkout'],
  server: ['contracts', 'platform', 'services'],
  cli: ['contracts', 'checkout', 'engine'],
  web: ['contracts'],
  engine: ['contracts', 'platform', 'checkout'],
};

/** Each service is an area of its own, and so is the evals engine, a plain library that the CLI runs too. */
function areaOf(path) {
  const [top, below, third] = relative(ROOT, path).split(sep);
  if (top === 'services' && below === 'evals' && third === 'engine')
    return { top: 'engine', name: 'services/evals/engine' };
  return { top, name: top === 'services' ? `services/${below}` : top };
}

/** An ESLint rule that goes by where an import leads, however it is spelt. */
export const importRules = {
  meta: {
    type: 'problem',
    schema: [],
    messages: { crossed: '{{from}} may not import {{to}}. See docs/architecture.md.' },
  },
  create(context) {
    const from = areaOf(context.filename);
    const check = ({ source }) => {
      const specifier = source?.value;
      if (typeof specifier !== 'string' || !/^[.#]/.test(specifier)) return;
      const to = areaOf(
        specifier.startsWith('#')
          ? resolve(ROOT, specifier.slice(1).replace(/^engine/, 'services/evals/engine'))
          : resolve(dirname(context.filename), specifier),
      );
      const isOwnEngine = from.name === 'services/evals' && to.top === 'engine';
      if (to.name === from.name || isOwnEngine || to.name === 'package.json' || ALLOWED[from.top].includes(to.top))
        return;
      context.report({ node: source, messageId: 'crossed', data: { from: from.name, to: to.name } });
    };
    if (!Object.hasOwn(ALLOWED, from.top)) return {};
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
      TSImportType: check,
    };
  },
};
