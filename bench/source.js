import { join } from 'node:path';
import { build } from 'esbuild';

/** Loads the exports of some TypeScript modules, named from a folder of the project. */
export async function importSource(folder, names) {
  const { outputFiles } = await build({
    stdin: {
      contents: names.map((name) => `export * from './${name}.ts';`).join(''),
      resolveDir: join(import.meta.dirname, '..', folder),
    },
    bundle: true,
    write: false,
    platform: 'node',
    format: 'esm',
    external: ['tinyglobby'],
    banner: { js: 'const require = process.getBuiltinModule;' },
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}
