import type { Candidate } from '../index/search-index.ts';
import { coverage, type Unit } from '../text/analyse.ts';
import type { Evidence } from './abstain.ts';
import type { FoundCandidates } from './candidates.ts';
import { namedIn } from './context.ts';
import type { AnalysedQuery } from './query.ts';

/** An identifier that more memories hold is a topic, and does not single out any of them. */
const MAX_HOLDERS = 4;
const SHORT_NOTE_TERMS = 30;

/** Returns the absolute signals of each candidate, by its doc. */
export function evidenceOf(
  candidates: Candidate[],
  { vector, keyword }: FoundCandidates,
  coverages: Map<number, number>,
  query: AnalysedQuery,
): Map<number, Evidence> {
  const cosines = new Map(vector.map(({ doc, cosine }) => [doc, cosine]));
  const hits = new Map(keyword.hits.map((hit) => [hit.doc, hit]));
  const rareNames = query.names
    .flatMap(({ wholes }) => wholes)
    .filter((name) => keyword.hits.filter(({ terms }) => terms.has(name)).length <= MAX_HOLDERS);

  // A word that no memory holds counts as the rarest.
  const rarest = Math.max(1, ...keyword.weights.values());
  const rarityOf = ({ parts, wholes }: Unit): number =>
    Math.max(...(parts.length > 0 ? parts : wholes).map((term) => keyword.weights.get(term) ?? rarest));
  const units = [...new Map(query.units.map((unit) => [unit.parts.join(), { unit, rarity: rarityOf(unit) }])).values()];
  const total = units.reduce((sum, { rarity }) => sum + rarity, 0);
  const weightOf = (terms: Set<string>): number =>
    units.reduce((sum, { unit, rarity }) => sum + rarity * coverage([unit], terms), 0) / (total || 1);

  const isNamed = namedIn(query);
  return new Map(
    candidates.map(({ doc, tags, kind, length }) => {
      const { terms, score = 0 } = hits.get(doc) ?? {};
      const evidence = {
        cosine: cosines.get(doc) ?? null,
        coverage: coverages.get(doc) ?? 0,
        weight: terms ? weightOf(terms) : 0,
        rareWords: score / rarest,
        named: rareNames.some((name) => terms?.has(name)),
        isCommit: kind === 'commit',
        isShortNote: kind === 'note' && length <= SHORT_NOTE_TERMS,
        tagged: tags.some((tag) => isNamed(tag, 1)),
      };
      return [doc, evidence];
    }),
  );
}
