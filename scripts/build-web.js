import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { execa } from 'execa';
import { glob } from 'tinyglobby';

const SOURCES = [
  'web/{app,features,kit,server,shell}/**',
  'web/next.config.js',
  'contracts/**',
  'package.json',
  'scripts/build-web.js',
];
const STAMP = 'dist/web.digest';

const digestOf = (parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest('hex');

/** Exports the dashboard to dist/web, unless none of its sources has changed. */
export async function buildWeb(routesModule) {
  const sources = (await glob(SOURCES)).sort();
  const digest = digestOf([...sources, ...(await Promise.all(sources.map((path) => readFile(path))))]);
  if (existsSync(STAMP) && (await readFile(STAMP, 'utf8')) === digest) return;

  await mkdir('dist', { recursive: true });
  await writeFile('dist/routes.js', routesModule);
  const next = createRequire(import.meta.url).resolve('next/dist/bin/next');
  await execa(process.execPath, [next, 'build', 'web'], { env: { NEXT_TELEMETRY_DISABLED: '1' } });
  await rm('dist/web', { recursive: true, force: true });
  await cp('web/out', 'dist/web', { recursive: true });
  await rm('web/out', { recursive: true });
  for (const page of await glob('dist/web/**/*.html')) await moveScriptsOut(page);
  await writeFile(STAMP, digest);
}

/** Moves a page's inline scripts to a file, so that the content security policy can forbid inline scripts. */
async function moveScriptsOut(page) {
  const scripts = [];
  const html = (await readFile(page, 'utf8')).replace(
    /<script(?: id="\w+")?>([^]*?)<\/script>/g,
    (_, code) => (scripts.push(code), ''),
  );
  const path = `_next/static/page-${digestOf(scripts).slice(0, 16)}.js`;
  await writeFile(`dist/web/${path}`, scripts.join(';\n'));
  await writeFile(page, html.replace('</body>', `<script src="/app/${path}"></script></body>`));
}
