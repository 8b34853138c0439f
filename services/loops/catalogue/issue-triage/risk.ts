import { asCode } from '#contracts/markdown';
import { sensitiveInPath, sensitiveInText, type Sensitive } from '../sensitive.ts';
import type { Level } from './gaps.ts';
import type { IssueText } from './issue-text.ts';

const FAR_REACHING =
  /\b(?:breaking changes?|backwards?[- ]incompatib\w+|redesign|re-?architect\w*|(?:complete|full|total) rewrite|across the (?:whole )?(?:code ?base|repo\w*|project)|major version|drop support)\b/i;
const CONCURRENT = /\b(?:race conditions?|data races?|deadlocks?)\b/i;

export interface Risk {
  risk: Level;
  /** Markdown. */
  riskReasons: string[];
  sensitive: Sensitive[];
  isFarReaching: boolean;
}

/**
 * The author's words, the labels and the likeliest file make an area sensitive. Pasted output and the next two files
 * only raise a doubt: a list of installed packages names all sorts of things.
 */
export function riskOf({ title, body, prose }: IssueText, labels: string[], paths: string[]): Risk {
  const written = [title, ...labels, prose].join('\n');
  const inPaths = (some: string[]): Sensitive[] =>
    some.flatMap((path) => sensitiveInPath(path).map(({ area }) => ({ area, evidence: path })));
  const sensitive = onePerArea([...sensitiveInText(written), ...inPaths(paths.slice(0, 1))]);
  const doubts = onePerArea([...sensitive, ...sensitiveInText(body), ...inPaths(paths.slice(1, 3))]);
  const [reach, concurrency] = [FAR_REACHING, CONCURRENT].map((pattern) => pattern.exec(written)?.[0]);
  const riskReasons = [
    ...doubts.map(
      ({ area, evidence }, at) => `${at < sensitive.length ? 'touches' : 'may touch'} ${area} (${asCode(evidence)})`,
    ),
    ...(reach ? [`may reach far (${asCode(reach)})`] : []),
    ...(concurrency ? [`is hard to test (${asCode(concurrency)})`] : []),
  ];
  const risk = sensitive.length > 0 ? 'high' : riskReasons.length > 0 ? 'medium' : 'low';
  return { risk, riskReasons, sensitive, isFarReaching: !!reach };
}

const onePerArea = (found: Sensitive[]): Sensitive[] =>
  found.filter(({ area }, at) => found.findIndex((other) => other.area === area) === at);
