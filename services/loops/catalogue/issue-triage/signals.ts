import type { Commit } from '#checkout/codebase';
import { asCode } from '#contracts/markdown';
import type { Clues, Place } from './clues.ts';
import type { Scanned } from './scan.ts';
import { countsOf, rarity, saturated, termsIn } from './terms.ts';

const MAX_NAMESAKES = 5;
const SIMILAR_COMMITS = 20;
const PASSAGE_LINES = 30;
/** A file such as `index.ts` or `__init__.py` is known by the name of its folder. */
const INDEX_FILE = /^(?:__init__|index|mod|main|lib)$/;

/** One kind of evidence for one file. */
export interface Sign {
  strength: number;
  reason?: string;
}
/** One kind of evidence for all files, by their paths. */
export type Signal = Map<string, Sign>;

const listed = (items: string[]): string => items.slice(0, 3).map(asCode).join(', ');
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const strongestFirst = <Item>(items: [Item, number][]): Item[] =>
  items.sort(([, a], [, b]) => b - a).map(([item]) => item);

/** Each term's weight in the issue, times its rarity in these files. */
export function weighTerms({ terms }: Clues, files: Scanned[]): Map<string, number> {
  const holders = countsOf(files.flatMap((file) => [...file.terms.keys()]));
  return new Map([...terms].map(([term, weight]) => [term, weight * rarity(holders.get(term) ?? 0, files.length)]));
}

export function byWords(weights: Map<string, number>, files: Scanned[]): Signal {
  const average = sum(files.map(({ length }) => length)) / files.length;
  return new Map(
    files.map(({ path, terms, length }) => {
      let strength = 0;
      for (const [term, count] of terms) strength += weights.get(term)! * saturated(count, length / average);
      return [path, { strength }];
    }),
  );
}

export function byPathWords({ terms }: Clues, files: Scanned[]): Signal {
  const named = files.map(({ path }) => {
    const parts = path.replace(/\.\w+$/, '').split('/');
    if (parts.length > 1 && INDEX_FILE.test(parts.at(-1)!)) parts.pop();
    return { path, all: new Set(termsIn(parts.join(' '))), own: new Set(termsIn(parts.at(-1)!)) };
  });
  const holders = countsOf(named.flatMap(({ all }) => [...all]));
  return new Map(
    named.map(({ path, all, own }) => {
      const worth = (term: string): number =>
        (terms.get(term) ?? 0) * rarity(holders.get(term)!, files.length) * (own.has(term) ? own.size ** -0.5 : 0.5);
      return [path, { strength: sum([...all].map(worth)), reason: "its path has the issue's words" }];
    }),
  );
}

export function byDefinitions({ names }: Clues, files: Scanned[], weights: Map<string, number>): Signal {
  const definers = countsOf(files.flatMap(({ defined }) => defined));
  const worth = (name: string): number => {
    const importance = Math.max(1, weights.get(termsIn(name).at(-1) ?? '') ?? 0);
    return Math.sqrt(names.get(name)! * importance) / definers.get(name)!;
  };
  return new Map(
    files.map(({ path, defined }) => {
      const found = defined.map((name): [string, number] => [name, worth(name)]);
      const strength = Math.hypot(...found.map(([, value]) => value));
      const best = strongestFirst(found.filter(([, value]) => value > strength / 4));
      return [path, { strength, reason: `defines ${listed(best)}` }];
    }),
  );
}

/** The files that the issue names: by any ending of their path, in a URL, a stack trace or an import. */
export function byPlaces(places: Place[], paths: string[]): Signal {
  const endings = new Map<string, string[]>();
  for (const path of paths) {
    const parts = path.split(/[./]/).filter(Boolean);
    const asModule = parts.slice(0, INDEX_FILE.test(parts.at(-2) ?? '') ? 0 : -1);
    for (const whole of [parts, asModule]) {
      for (let from = 0; from < whole.length - 1; from++) {
        const ending = whole.slice(from).join('/');
        endings
          .set(ending, endings.get(ending) ?? [])
          .get(ending)!
          .push(path);
      }
    }
  }
  const signal: Signal = new Map();
  for (const { parts, depth } of places) {
    const found = longestRun(parts, endings);
    if (found.length > MAX_NAMESAKES) continue;
    const strength = (depth === undefined ? 1 : 0.4 + 0.6 / (1 + depth / 2)) / found.length;
    const reason = depth === undefined ? 'the issue names it' : 'is in the stack trace';
    for (const path of found) if (strength > (signal.get(path)?.strength ?? 0)) signal.set(path, { strength, reason });
  }
  return signal;
}

function longestRun(parts: string[], endings: Map<string, string[]>): string[] {
  const tail = parts.slice(-12);
  for (let length = tail.length; length > 1; length--) {
    for (let from = tail.length - length; from >= 0; from--) {
      const found = endings.get(tail.slice(from, from + length).join('/'));
      if (found) return found;
    }
  }
  return [];
}

/** The files of earlier commits whose subjects read like the issue. */
export function byHistory({ terms }: Clues, commits: Commit[]): Signal {
  const described = commits.map((commit) => ({ commit, own: [...new Set(termsIn(commit.subject.slice(0, 200)))] }));
  const holders = countsOf(described.flatMap(({ own }) => own));
  const similar = described
    .map(({ commit, own }) => {
      const shared = sum(own.map((term) => (terms.get(term) ?? 0) * rarity(holders.get(term)!, described.length)));
      return { commit, likeness: shared / Math.sqrt(own.length + 4) };
    })
    .sort((a, b) => b.likeness - a.likeness);
  const signal: Signal = new Map();
  for (const { commit, likeness } of similar.slice(0, SIMILAR_COMMITS)) {
    for (const path of commit.paths) {
      const reason = `changed in ${commit.id.slice(0, 8)} ${asCode(commit.subject.slice(0, 80))}`;
      const sign = signal.get(path) ?? { strength: 0, reason };
      signal.set(path, { ...sign, strength: Math.hypot(sign.strength, likeness / Math.sqrt(commit.paths.length)) });
    }
  }
  return signal;
}

/** Favours files that have often changed lately, since those are likely to change again. */
export function byChurn(commits: Commit[]): Signal {
  const changes = countsOf(commits.flatMap(({ paths }) => paths));
  return new Map([...changes].map(([path, count]) => [path, { strength: Math.log1p(count) }]));
}

/** The lines in which most of the words stand together. */
export function bestPassage(weights: Map<string, number>, text: string): Sign {
  const lines = text.split('\n');
  const step = PASSAGE_LINES / 2;
  let best = { strength: 0, from: 0, words: [] as string[] };
  let before: string[] = [];
  for (let at = 0; at < lines.length; at += step) {
    const here = termsIn(lines.slice(at, at + step).join('\n')).filter((term) => weights.has(term));
    const counts = [...countsOf([...before, ...here])];
    const worths = counts.map(([term, count]): [string, number] => [term, weights.get(term)! * saturated(count)]);
    const strength = sum(worths.map(([, worth]) => worth));
    if (strength > best.strength) best = { strength, from: Math.max(0, at - step), words: strongestFirst(worths) };
    before = here;
  }
  const passage = lines.slice(best.from, best.from + PASSAGE_LINES);
  const written = passage.join('\n').match(/[\p{L}\p{N}_]+/gu) ?? [];
  const words = best.words.slice(0, 6).flatMap((term) => written.find((word) => termsIn(word).includes(term)) ?? []);
  return {
    strength: best.strength,
    reason: `lines ${best.from + 1}-${best.from + passage.length} have ${listed([...new Set(words)])}`,
  };
}

/** The files that hold a message which the issue quotes. */
export function byPhrases(held: Map<string, string[]>): Signal {
  const holders = countsOf([...held.values()].flat());
  return new Map(
    [...held].map(([path, phrases]) => {
      const [rarest] = phrases.toSorted((a, b) => holders.get(a)! - holders.get(b)!);
      return [
        path,
        rarest ? { strength: 1 / holders.get(rarest)!, reason: `has the quoted ${asCode(rarest)}` } : { strength: 0 },
      ];
    }),
  );
}
