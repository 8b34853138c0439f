import { asCode } from '#contracts/markdown';
import { importsOf } from '../imports.ts';
import { isProductCode, moduleImported, moduleOf, modulesOf, readDependencies } from '../modules.ts';
import { firstLineOf, isUnder, type Finding, type Review } from './finding.ts';

export interface Drift {
  finding: Finding;
  /** What is worth remembering if the change is merged. */
  fact: { key: string; text: string; folder: string };
}

/** New modules, and imports between modules that the remembered architecture does not have. */
export function architectureDrift({ files, memories, paths, remote }: Review): Drift[] {
  const sources = files.filter(({ path, status }) => isProductCode(path) && status !== 'deleted');
  const drifts = new Map<string, Drift>();
  const maps = memories
    .map((memory) => ({ memory, imports: readDependencies(memory.text) }))
    .filter(({ imports }) => imports.size > 0);
  const modules = paths
    ? modulesOf([...paths, ...sources.map(({ path }) => path)])
    : [...new Set(maps.flatMap(({ imports }) => [...imports.keys()]))];
  const fresh = new Set(modules.filter((module) => paths && !paths.some((path) => isUnder(path, module))));

  for (const file of sources) {
    const from = moduleOf(file.path, modules);
    if (!from) continue;
    const common = { kind: 'architecture_drift', file: file.path } as const;
    if (fresh.has(from) && !drifts.has(from)) {
      const names = sources.filter(({ path }) => isUnder(path, from)).slice(0, 5);
      drifts.set(from, {
        finding: {
          ...common,
          severity: 'low',
          line: firstLineOf(file),
          message: `This adds the module ${asCode(from)}.`,
          memoryId: null,
        },
        fact: {
          key: from,
          folder: from,
          text: `${asCode(from)} is a module of its own, begun with ${names.map(({ path }) => asCode(path)).join(', ')}.`,
        },
      });
    }
    const map = maps.find(({ imports }) => imports.has(from));
    if (!map) continue;
    for (const { code, number, text } of file.added) {
      for (const target of importsOf(file.path, code)) {
        const to = moduleImported(target, modules, remote);
        const key = `${from}>${to}`;
        if (
          !to ||
          to === from ||
          fresh.has(to) ||
          drifts.has(key) ||
          maps.some(({ imports }) => imports.get(from)?.includes(to))
        )
          continue;
        const isCycle = map.imports.get(to)?.includes(from);
        drifts.set(key, {
          finding: {
            ...common,
            severity: isCycle ? 'medium' : 'low',
            line: number,
            evidence: text.trim(),
            memoryId: map.memory.id,
            quote: map.memory.summary,
            message: `${asCode(from)} now imports ${asCode(to)}, and the remembered architecture has no such dependency.${isCycle ? ' That makes a cycle.' : ''}`,
          },
          fact: {
            key,
            folder: from,
            text: `Architecture: ${asCode(from)} depends on ${asCode(to)}, through ${asCode(file.path)}.`,
          },
        });
      }
    }
  }
  return [...drifts.values()];
}
