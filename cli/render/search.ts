import type { Answer, ResultExplanation, SearchExplanation, SearchReply, SearchResult } from '#contracts';
import { cautionsOf, citeSource, withNumberedCitations } from '#contracts/citation';
import { USER_MODEL } from '#contracts/project-reference';
import { truncate } from '#contracts/text';
import { counted, oneLine, plain, styled } from './terminal.ts';

const KEYWORDS_SHOWN = 5;
const LATER_LENGTH = 500;
const figure = (value: number): string => value.toFixed(2);
const HEADING_UNDERLINE = /(?<=\S)\n([-=~^])\1{3,}(?=\n)/g;
const textOf = ({ excerpt, text }: SearchResult): string =>
  oneLine((excerpt ? `…${excerpt}…` : text).replace(HEADING_UNDERLINE, ':'));

export function renderSearch(
  query: string,
  { results, insufficientEvidence, explain }: SearchReply,
  showProjects: boolean,
): string {
  const found = results.length === 0 ? 'No memories found.' : `Found ${counted(results.length, 'memory', 'memories')}.`;
  const doubt =
    insufficientEvidence && results.length > 0
      ? styled('yellow', ' The evidence is insufficient: these may be unrelated.')
      : '';
  const blocks = results.map((result, index) => {
    const details = [
      result.tags.length > 0 && `Tags: ${result.tags.join(', ')}`,
      result.keywords.length > 0 && `Keywords: ${result.keywords.slice(0, KEYWORDS_SHOWN).join(', ')}`,
      result.sources.length > 0 && `Source: ${result.sources.map(citeSource).join(', ')}`,
      (showProjects || result.project === USER_MODEL) && `Project: ${result.project}`,
      result.private && 'Private: your session note',
      result.replaces && `Replaces: ${result.replaces.join(', ')}`,
      `Relevance: ${figure(result.score)}`,
      `ID: ${result.id}`,
    ];
    return [
      `${styled('bold', `### ${index + 1}.`)} ${textOf(result)}`,
      ...cautionsOf(result).map((caution) => styled('yellow', `> ${oneLine(caution)}`)),
      ...(result.later ?? []).map(
        (note) =>
          `> ${oneLine(`Later (${note.occurredAt.slice(0, 10)}, ${note.id}): ${truncate(note.text, LATER_LENGTH)}`)}`,
      ),
      styled('dim', oneLine(details.filter(Boolean).join(' | '))),
      ...(result.explain ? [styled('dim', stagesOf(result.explain))] : []),
    ].join('\n');
  });
  return [
    styled('bold', `## Memory Search: "${oneLine(query).slice(0, 200)}"`),
    found + doubt,
    ...(explain ? [overviewOf(explain)] : []),
    ...blocks,
  ].join('\n\n');
}

export function renderRawSearch({ results }: SearchReply): string {
  return results
    .map((result) =>
      oneLine(
        `- ${result.id} [${result.tags.join(',')}] (score ${figure(result.score)}) ${textOf(result)} ${cautionsOf(
          result,
        )
          .map((caution) => `{${caution}}`)
          .join(' ')}`,
      ),
    )
    .join('\n');
}

export function renderAnswer({ answer, citations }: Answer): string {
  const numbered = withNumberedCitations(plain(answer), citations, (number) => styled('cyan', number));
  const notes = citations.map(
    ({ memoryId, sources }, index) =>
      `${styled('cyan', `[${index + 1}]`)} ${oneLine([...sources.map(citeSource), memoryId].join(', '))}`,
  );
  return notes.length > 0 ? `${numbered}\n\n${notes.join('\n')}` : numbered;
}

export function overviewOf({ analyse, candidates, abstain, milliseconds }: SearchExplanation): string {
  const period = analyse.period
    ? `; period ${analyse.period.from.slice(0, 10)} to ${analyse.period.to.slice(0, 10)}`
    : '';
  return [
    `Terms: ${oneLine(analyse.terms.join(' '))}${period}`,
    `Candidates: ${candidates.lexical} by keyword, ${candidates.semantic} by meaning`,
    `Evidence: ${abstain.reason} (cosine ${abstain.bestCosine === null ? 'none' : figure(abstain.bestCosine)}, words ${figure(abstain.bestCoverage)})`,
    `Milliseconds: ${Object.entries(milliseconds)
      .map(([stage, time]) => `${stage} ${time}`)
      .join(', ')}`,
  ].join('\n');
}

export function stagesOf({ lexical, semantic, fused, context, truth }: ResultExplanation): string {
  const at = (stage: { score: number; rank: number } | null): string =>
    stage ? `${figure(stage.score)} (#${stage.rank})` : 'none';
  const boosts = Object.entries(context.boosts)
    .map(([signal, boost]) => `${signal} ${figure(boost)}`)
    .join(', ');
  return `Stages: BM25 ${at(lexical)}, cosine ${at(semantic)} → fused ${at(fused)} → context ${at(context)} [${boosts}] → truth ${at(truth)}`;
}
