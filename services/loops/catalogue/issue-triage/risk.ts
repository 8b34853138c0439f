import { asCode } from '#contracts/markdown';
import { anyOf } from '#contracts/patterns';
import { sensitiveInPath, sensitiveInText, type Sensitive } from '../sensitive.ts';
import type { Level } from './gaps.ts';
import type { IssueText } from './issue-text.ts';

export const FAR_REACHING = anyOf(
  [
    [
      'a break of compatibility',
      'This is a breaking change',
      /\b(?:breaking changes?|backwards?[- ]incompatib\w+|major version|drop support)\b/,
    ],
    ['a new design', 'It needs a full rewrite', /\b(?:redesign|re-?architect\w*|(?:complete|full|total) rewrite)\b/],
    [
      'a change everywhere',
      'Rename it across the codebase',
      /\bacross the (?:whole )?(?:code ?base|repo\w*|project)\b/,
    ],
  ],
  'i',
);
const CONCURRENCY = /\b(?:race conditions?|data races?|deadlocks?)\b/i;

export interface Risk {
  risk: Level;
  /** Sentences in Markdown that say what was seen and where. Those for `sensitive` come first, in its order. */
  riskReasons: string[];
  sensitive: Sensitive[];
  isFarReaching: boolean;
}

type Explained = Sensitive & { reason: string };

/**
 * The author's words, the labels and the likeliest file make an area sensitive. Pasted output and the next two files
 * only raise the risk to medium, because a list of installed packages names all sorts of things.
 */
export function riskOf({ title, body, prose }: IssueText, labels: string[], paths: string[]): Risk {
  const written = Object.entries({ 'The title': title, 'A label': labels.join('\n'), 'The description': prose });
  const whole = [title, ...labels, body].join('\n');
  const inText = (place: string, text: string, verb: string): Explained[] =>
    sensitiveInText(text, whole).map(({ area, evidence }) => ({
      area,
      evidence,
      reason: `${place} mentions ${asCode(evidence)}, so the change ${verb} ${area}.`,
    }));
  const inPath = (place: string, path: string, verb: string): Explained[] =>
    sensitiveInPath(path).map(({ area, evidence }) => ({
      area,
      evidence: path,
      reason: `${place}, ${asCode(path)}, has ${asCode(evidence)} in its path, so the change ${verb} ${area}.`,
    }));
  const mentionOf = (pattern: RegExp, consequence: string): string | undefined =>
    written.flatMap(([place, text]) => {
      const words = pattern.exec(text)?.[0];
      return words ? `${place} mentions ${asCode(words)}, so ${consequence}.` : [];
    })[0];

  const likely = onePerArea([
    ...written.flatMap(([place, text]) => inText(place, text, 'probably involves')),
    ...paths.slice(0, 1).flatMap((path) => inPath('The likeliest file', path, 'probably involves')),
  ]);
  const possible = [
    ...inText('A heading or pasted text', body, 'may involve'),
    ...paths.slice(1, 3).flatMap((path) => inPath('Another likely file', path, 'may involve')),
  ];
  const reach = mentionOf(FAR_REACHING, 'the change may affect much of the project or its users');
  const riskReasons = [
    ...onePerArea([...likely, ...possible]).map(({ reason }) => reason),
    reach,
    mentionOf(CONCURRENCY, 'a fix will be hard to test'),
  ].filter((reason) => reason !== undefined);
  return {
    risk: likely.length > 0 ? 'high' : riskReasons.length > 0 ? 'medium' : 'low',
    riskReasons,
    sensitive: likely.map(({ area, evidence }) => ({ area, evidence })),
    isFarReaching: !!reach,
  };
}

const onePerArea = (found: Explained[]): Explained[] =>
  found.filter(({ area }, at) => found.findIndex((other) => other.area === area) === at);
