import { posix } from 'node:path';
import { z } from 'zod';
import type { Codebase } from '#checkout/codebase';
import { bulleted, shortLine, code, type Fact } from '#checkout/facts/fact';
import type { NamedPattern } from '#contracts/patterns';
import type { LoopCapabilities } from '../capabilities.ts';
import { askJson } from '../ask-json.ts';
import { importsOf } from '../imports.ts';
import { dependencyLine, isProductCode, moduleImported, moduleOf, modulesOf } from '../modules.ts';

const MAX_MODULES = 40;
const MAX_FILES_READ = 4000;
const GO_PACKAGE = /^\/\/ (Package .+(?:\n\/\/ .+)*)/m;
/** The files in which a folder says what it is for, by their names. Each pattern captures that description. */
export const PURPOSES: NamedPattern[] = [
  ['package.json', '"description": "Rounds tax"', /"description": ?"([^"\n]+)"/],
  ['Cargo.toml', 'description = "Rounds tax"', /^description ?= ?"([^"\n]+)"/m],
  ['__init__.py', '"""Rounds tax."""', /^(?:#.*\n|\n)*"""\n?([^"\n]+)/],
  ['doc.go', '// Package tax rounds tax.', GO_PACKAGE],
  ['FOLDER.go', '// Package tax rounds tax.', GO_PACKAGE],
  ['mod.rs', '//! Rounds tax.', /^\/\/! (.+)/],
  ['README.md', '# Tax\n\nRounds tax.', /^# .*\n+([A-Z].+(?:\n.+)*)/],
];

type Files = Pick<Codebase, 'text' | 'remote'>;

/** The module map, and which module imports which. */
export async function layoutFacts(files: Files, paths: string[]): Promise<Fact[]> {
  const all = modulesOf(paths).filter((module) => !/[`\n]/.test(module));
  const depthOf = (module: string): number => module.split('/').length;
  const modules = all
    .toSorted((a, b) => depthOf(a) - depthOf(b))
    .slice(0, MAX_MODULES)
    .sort();
  if (modules.length === 0) return [];
  const known = new Set(paths);
  const entries = [];
  for (const module of modules) {
    const purpose = await purposeOf(files, module, known);
    entries.push(purpose ? `${code(module)}: ${purpose}` : code(module));
  }
  const hasRootCode = paths.some(
    (path) => !path.includes('/') && isProductCode(path) && !/config|setup|rc\./.test(path),
  );
  const places = modules.map((path) => ({ path }));
  const map: Fact = {
    key: 'modules',
    type: 'architecture',
    summary: 'Module map: where the code lives',
    text: bulleted(
      `Module map. The code lives in ${hasRootCode ? "the repository's root and in " : ''}these folders:`,
      entries,
    ),
    places,
  };

  const sources = paths.filter(isProductCode);
  // If only part of the code were read, "imports none of the others" could be false.
  if (all.length > MAX_MODULES || sources.length > MAX_FILES_READ) return [map];
  const imported = new Map(modules.map((module) => [module, new Set<string>()]));
  const aliases = aliasesIn((await files.text('package.json')) ?? '');
  for (const path of sources) {
    const from = moduleOf(path, modules);
    if (!from) continue;
    const targets = new Set(((await files.text(path)) ?? '').split('\n').flatMap((line) => importsOf(path, line)));
    for (const target of targets) {
      const [alias, real] = aliases.find(([alias]) => target.startsWith(alias)) ?? ['', ''];
      const to = moduleImported(real + target.slice(alias.length), modules, files.remote);
      if (to && to !== from) imported.get(from)!.add(to);
    }
  }
  const involved = modules.filter(
    (module) => imported.get(module)!.size > 0 || [...imported.values()].some((to) => to.has(module)),
  );
  if (involved.length === 0) return [map];
  const lines = involved.map((module) => dependencyLine(module, [...imported.get(module)!].sort()));
  const text = ['Architecture: how the modules depend on each other, tests aside.', ...lines].join('\n');
  const summary = 'Architecture: which module imports which';
  return [map, { key: 'imports', type: 'architecture', summary, text, places: involved.map((path) => ({ path })) }];
}

/** Node's subpath imports, as pairs of prefixes: `"#db/*": "./src/db/*.js"`. */
function aliasesIn(manifest: string): [string, string][] {
  return Array.from(manifest.matchAll(/"(#[\w/-]+)\*": ?"\.\/([\w/.-]+)\*/g), ([, alias = '', real = '']) => [
    alias,
    real,
  ]);
}

async function purposeOf(files: Files, module: string, paths: Set<string>): Promise<string | undefined> {
  for (const [name, , pattern] of PURPOSES) {
    const path = `${module}/${name.replace('FOLDER', () => posix.basename(module))}`;
    const text = paths.has(path) ? await files.text(path) : null;
    const purpose = text && pattern.exec(text.slice(0, 4000).replace(/\r\n?/g, '\n'))?.[1];
    if (purpose) return shortLine(purpose.replaceAll('\n// ', ' ').split(/(?<=\.)\s/)[0]!, 140);
  }
  return undefined;
}

const Purposes = z.object({ modules: z.array(z.object({ path: z.string(), purpose: z.string(), file: z.string() })) });

/** Adds a model's description to each folder of the map that has none. Returns undefined if the model gave none. */
export async function describedByModel(
  can: Pick<LoopCapabilities, 'askModel'>,
  map: Fact,
  paths: string[],
): Promise<string | undefined> {
  const lines = map.text.split('\n');
  const modules = map.places
    .filter(({ path }) => lines.includes(`- ${code(path)}`))
    .map(({ path }) => ({
      path,
      files: paths.filter((file) => file.startsWith(`${path}/`) && isProductCode(file)).slice(0, 15),
    }));
  if (modules.length === 0) return undefined;
  const answer = await askJson(can, Purposes, {
    instructions:
      'Say in at most twelve words what each folder of a repository is for, and name the one of its files that shows it best. Leave out a folder if its files do not tell. Answer only with JSON: {"modules": [{"path", "purpose", "file"}]}.',
    data: { modules },
    maxTokens: 50 * modules.length + 50,
  });
  const described = lines.map((line) => {
    const said = answer?.modules.find(({ path }) => line === `- ${code(path)}`);
    const isCited = said && modules.some(({ path, files }) => path === said.path && files.includes(said.file));
    return isCited ? `${line}: ${shortLine(said.purpose, 140)}` : line;
  });
  return described.some((line, index) => line !== lines[index]) ? described.join('\n') : undefined;
}
