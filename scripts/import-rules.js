import { dirname, relative, resolve, sep } from 'node:path';

const ROOT = resolve(import.meta.dirname, '..');

/** What each area may import besides itself. Tests and benchmarks stand outside these. */
const ALLOWED = {
  contracts: [],
  platform: ['contracts'],
  checkout: ['contracts'],
  services: ['contracts', 'platform', 'checkout'],
  server: ['contracts', 'platform', 'services'],
  cli: ['contracts', 'checkout'],
};

/** Each service is an area of its own. */
function areaOf(path) {
  const [top, below] = relative(ROOT, path).split(sep);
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
        specifier.startsWith('#') ? resolve(ROOT, specifier.slice(1)) : resolve(dirname(context.filename), specifier),
      );
      if (to.name === from.name || to.name === 'package.json' || ALLOWED[from.top].includes(to.top)) return;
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
