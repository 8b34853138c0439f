import { existsSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { transform } from '@swc/core';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { buildWeb } from './build-web.js';

const shared = { bundle: true, platform: 'node', format: 'esm', target: 'node20', logLevel: 'warning' };

/** Nest injects by decorator metadata, which swc emits and esbuild does not. */
const decoratorMetadata = {
  name: 'decorator-metadata',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const { code } = await transform(await readFile(path, 'utf8'), { filename: path });
      return { contents: code, loader: 'js' };
    });
  },
};

/** Works out the route table now, so that the CLI and the dashboard start without loading every schema. */
const { outputFiles } = await build({ ...shared, entryPoints: ['contracts/routes.ts'], write: false });
const { routes } = await import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString('base64')}`);
const routesModule = `export const routes = ${JSON.stringify(routes)};`;
const precomputedRoutes = {
  name: 'precomputed-routes',
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]contracts[\\/]routes\.ts$/ }, () => ({ contents: routesModule, loader: 'js' }));
  },
};

/** Keeps the commands that need not start fast in a separate bundle. */
const otherCommandsApart = {
  name: 'other-commands-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/run\.ts$/ }, () => ({ path: './run.mjs', external: true }));
  },
};

const withoutInkDebugger = {
  name: 'without-ink-debugger',
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]ink[\\/]build[\\/]devtools\.js$/ }, () => ({ contents: '' }));
  },
};

/** Qdrant's client hands `fetch` an agent of undici 6, which Node 26 refuses. Its later releases drop Node 20. */
const withoutQdrantAgent = {
  name: 'without-qdrant-agent',
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]js-client-rest[\\/].*[\\/]dispatcher\.js$/ }, () => ({
      contents: 'export const createDispatcher = () => undefined;',
    }));
  },
};

/** Bundled CommonJS packages require Node's own modules, and write-file-atomic names its drafts after `__filename`. */
const banner = {
  js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url), __filename = import.meta.filename;",
};

/**
 * Nest and TypeORM require every transport and driver that they could use, so those that are not installed stay
 * external.
 */
const absentPackagesApart = {
  name: 'absent-packages-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path, importer, kind }) => {
      const name = /^(?:@[^/]+\/)?[^/]+/.exec(path)[0];
      const isOptional =
        kind !== 'import-statement' && /node_modules[\\/](?:@nestjs|typeorm)[\\/](?!.*node_modules)/.test(importer);
      return isOptional && (name.startsWith('@grpc/') || !existsSync(`node_modules/${name}`))
        ? { path, external: true }
        : undefined;
    });
  },
};

const command = {
  ...shared,
  outdir: 'dist/cli',
  outExtension: { '.js': '.mjs' },
  splitting: true,
  banner,
  // The package's main file is UMD, whose requires a bundler cannot follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  plugins: [precomputedRoutes],
};

/** Each is one CommonJS file, which Node starts much sooner than modules. */
async function buildQuickCommands() {
  const quick = {
    ...shared,
    outdir: 'dist/cli',
    format: 'cjs',
    minify: true,
    define: { 'import.meta.url': 'moduleUrl' },
    banner: { js: "'use strict'; const moduleUrl = require('node:url').pathToFileURL(__filename).href;" },
    plugins: [precomputedRoutes, otherCommandsApart],
  };
  const bundles = {};
  for (const [name, entry] of Object.entries({ hook: 'cli/hook/main.ts', recall: 'cli/recall.ts' })) {
    const { metafile } = await build({ ...quick, entryPoints: [entry], entryNames: `${name}-[hash]`, metafile: true });
    bundles[name] = basename(Object.keys(metafile.outputs)[0]);
  }
  await build({
    ...quick,
    entryPoints: ['cli/memory.ts'],
    define: { ...quick.define, BUNDLES: JSON.stringify(bundles) },
  });
}

for (const folder of ['dist/cli', 'dist/server']) await rm(folder, { recursive: true, force: true });
// The dashboard is built first, so that a failure here leaves nothing that looks built.
await buildWeb(routesModule);
await Promise.all([
  build({
    ...shared,
    entryPoints: { main: 'server/main.ts', 'model-process': 'services/memory/embedding/model-process.ts' },
    outdir: 'dist/server',
    // All other packages are bundled, since finding and loading their thousands of files would take most of a server's
    // start.
    external: Object.keys(JSON.parse(await readFile('package.json', 'utf8')).dependencies),
    banner,
    // Less white space saves memory, since V8 keeps the source.
    minifyWhitespace: true,
    legalComments: 'linked',
    lineLimit: 200,
    splitting: true,
    plugins: [decoratorMetadata, absentPackagesApart, withoutQdrantAgent],
  }),
  buildQuickCommands(),
  build({
    ...command,
    entryPoints: ['cli/run.ts'],
    // The TUI uses React's production build, without its debugger.
    define: { 'process.env.NODE_ENV': '"production"' },
    plugins: [...command.plugins, withoutInkDebugger],
  }),
  // memx is built separately, since shared chunks would make `memory` load more files at each start.
  build({ ...command, entryPoints: { memx: 'cli/memx.ts' }, chunkNames: 'memx-[name]-[hash]' }),
]);
await writeFile('dist/cli/package.json', JSON.stringify({ type: 'commonjs' }));
const workflowsPath = resolve('services/loops/temporal/workflows.ts');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
await writeFile('dist/server/workflows.cjs', code);
