import { asCode } from '../post-report.ts';
import { sensitiveInPath, sensitiveInText, type Sensitive } from '../sensitive.ts';
import type { Level } from './gaps.ts';
import type { IssueText } from './issue-text.ts';

const FAR_REACHING =
  /\b(?:breaking changes?|backwards?[- ]incompatib\w+|redesign|re-?architect\w*|rewrite (?:the|of)|across the (?:whole )?(?:code ?base|repo\w*|project)|major version|drop support|race conditions?|deadlocks?)\b/i;

export interface Risk {
  risk: Level;
  /** Markdown. */
  riskReasons: string[];
  sensitive: Sensitive[];
}

/** The issue's words and its likeliest file make an area certain enough to stop at. The next two files only raise a doubt. */
export function riskOf({ title, body, prose }: IssueText, labels: string[], paths: string[]): Risk {
  const said = sensitiveInText([title, ...labels, body].join('\n'));
  const inPaths = (some: string[]): Sensitive[] =>
    some.flatMap((path) => sensitiveInPath(path).map(({ area }) => ({ area, evidence: path })));
  const sensitive = onePerArea([...said, ...inPaths(paths.slice(0, 1))]);
  const nearby = onePerArea([...sensitive, ...inPaths(paths.slice(1, 3))]).slice(sensitive.length);
  const reach = FAR_REACHING.exec(`${title}\n${prose}`)?.[0];
  const riskReasons = [
    ...sensitive.map(({ area, evidence }) => `touches ${area} (${asCode(evidence)})`),
    ...nearby.map(({ area, evidence }) => `may touch ${area} (${asCode(evidence)})`),
    ...(reach ? [`may reach far (${asCode(reach)})`] : []),
  ];
  return { risk: sensitive.length > 0 ? 'high' : riskReasons.length > 0 ? 'medium' : 'low', riskReasons, sensitive };
}

const onePerArea = (found: Sensitive[]): Sensitive[] =>
  found.filter(({ area }, at) => found.findIndex((other) => other.area === area) === at);
