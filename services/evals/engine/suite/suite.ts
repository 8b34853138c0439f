import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { z } from 'zod';
import { EVAL_PROFILES, ImportRecord, Label } from '#contracts';
import { badFile, readJsonLines, readToml, validated } from '../user-files.ts';
import { isBuild, ITEM_SCHEMAS, type Item, type ItemType } from './items.ts';

export const SUITE_FILES = { manifest: 'suite.toml', items: 'items.jsonl', memories: 'memories.jsonl' };

const Manifest = z.object({
  name: Label(200),
  description: z.string().optional(),
  suite_version: z.union([z.string(), z.number()]).optional(),
  label_status: Label(60).optional(),
  fixture: z.string().optional(),
  default_profile: z.enum(EVAL_PROFILES).default('offline'),
  min_items: z.int().min(0).optional(),
  default_repeats: z.int().min(1).max(1000).default(1),
  project: Label(600).optional(),
  items: Label(1000).default(SUITE_FILES.items),
  memories: Label(1000).optional(),
});
const Typed = z.object({ eval_type: z.enum(Object.keys(ITEM_SCHEMAS) as ItemType[]) });

export interface Suite {
  folder: string;
  manifest: z.infer<typeof Manifest>;
  items: Item[];
  /** This is null if the suite queries a live project. */
  memories: ImportRecord[] | null;
  checksum: string;
  /** Warnings about unknown keys, which are most likely misspelt labels. */
  unknownKeys: string[];
}

/** Reads and checks a suite, named by its folder or its manifest. */
export async function loadSuite(path: string): Promise<Suite> {
  const manifestPath = path.endsWith('.toml') ? path : join(path, SUITE_FILES.manifest);
  const folder = dirname(manifestPath);
  const beside = (name: string): string => (isAbsolute(name) ? name : join(folder, name));
  const given = await readToml(manifestPath, 'Give --suite a folder with a suite.toml, or run "memory eval scaffold".');
  const manifest = validated(Manifest, given, manifestPath);
  const unknownKeys = unknownKeysOf(given, Manifest, manifestPath);

  const memoriesPath = beside(manifest.memories ?? SUITE_FILES.memories);
  const memories = manifest.memories || existsSync(memoriesPath) ? await readMemories(memoriesPath) : null;
  const memoryIds = memories && new Set(memories.map(({ id }) => id));

  const items = new Map<string, Item>();
  for (const { place, value } of await readJsonLines(
    beside(manifest.items),
    "It holds the suite's items, one a line.",
  )) {
    const schema = ITEM_SCHEMAS[validated(Typed, value, place).eval_type];
    const item = validated(schema, value, place);
    if (items.has(item.id)) throw badFile(place, `the id "${item.id}" is taken. Give each item its own.`);
    const expected = 'expected_memory_ids' in item ? item.expected_memory_ids : [];
    const unknownId = memoryIds && expected.find((id) => !memoryIds.has(id));
    if (unknownId) throw badFile(place, `expects the memory "${unknownId}", which is not in ${memoriesPath}.`);
    if (isBuild(item) && !statSync(beside(item.fixture), { throwIfNoEntry: false })?.isDirectory())
      throw badFile(place, `fixture: there is no folder ${beside(item.fixture)}. Name it from the suite's folder.`);
    unknownKeys.push(...unknownKeysOf(value as object, schema, place));
    items.set(item.id, item);
  }
  if (items.size === 0) throw badFile(beside(manifest.items), 'holds no items. Add one JSON object a line.');

  const content = { manifest, items: [...items.values()], memories };
  return { ...content, folder: resolve(folder), checksum: await checksumOf(content, folder), unknownKeys };
}

function unknownKeysOf(given: object, schema: z.ZodObject, place: string): string[] {
  return Object.keys(given)
    .filter((key) => !Object.hasOwn(schema.shape, key))
    .map((key) => `${place}: the key "${key}" is unknown, and is ignored.`);
}

async function readMemories(path: string): Promise<ImportRecord[]> {
  const ids = new Set<string>();
  return (await readJsonLines(path, 'Correct "memories" in suite.toml.')).map(({ place, value }) => {
    const record = validated(ImportRecord, value, place);
    if (record.id && ids.has(record.id))
      throw badFile(place, `the id "${record.id}" is taken. Give each memory its own.`);
    if (record.id) ids.add(record.id);
    return record;
  });
}

/** The checksum covers the parsed content, so that line endings, comments and blank lines do not change it. */
async function checksumOf(content: Pick<Suite, 'manifest' | 'items' | 'memories'>, folder: string): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify(content));
  for (const fixture of new Set(content.items.filter(isBuild).map((item) => item.fixture))) {
    const cwd = resolve(folder, fixture);
    for (const file of (await glob('**', { cwd, dot: true, ignore: ['**/.git', '**/node_modules'] })).sort()) {
      const bytes = await readFile(join(cwd, file), 'latin1');
      hash.update(JSON.stringify([fixture, file, bytes.replaceAll('\r\n', '\n')]));
    }
  }
  return hash.digest('hex');
}
