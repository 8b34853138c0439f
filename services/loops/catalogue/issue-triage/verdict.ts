import { asCode } from '#contracts/markdown';
import { pathsOf } from './find-files.ts';
import type { Likely } from './likely.ts';
import { ambiguityOf, gapsIn, type Kind, type Level } from './gaps.ts';
import type { IssueText } from './issue-text.ts';
import type { Opinion } from './opinion.ts';
import { riskOf, type Risk } from './risk.ts';

export const LABELS = ['agent-ready', 'needs-human-clarification', 'needs-design'] as const;
const LEVELS: Level[] = ['low', 'medium', 'high'];
const MAX_FILES = 5;
const MAX_QUESTIONS = 3;
const QUESTION_CHARACTERS = 300;

export interface Verdict extends Omit<Risk, 'isFarReaching'> {
  kind: Kind;
  /** What to ask the author for, in Markdown. */
  lacks: string[];
  ambiguity: Level;
  /** Why a maintainer has to decide something first, in Markdown. */
  designReasons: string[];
  suggestedLabels: (typeof LABELS)[number][];
  likelyFiles: Likely[];
}

const higher = (a: Level, b: Level = 'low'): Level => (LEVELS.indexOf(a) < LEVELS.indexOf(b) ? b : a);

/**
 * `candidates` is absent where no repository was searched. The model reads a stranger's text, so it may reorder the
 * candidates and add caution, and can neither name another file nor take caution away.
 */
export function verdictOn(issue: IssueText, labels: string[], candidates?: Likely[], opinion?: Opinion): Verdict {
  const chosen = (opinion?.files ?? []).flatMap((path) => candidates?.find((file) => file.path === path) ?? []);
  const likelyFiles = [...new Set([...chosen, ...(candidates ?? [])])].slice(0, MAX_FILES);
  const [byRules, byModel] = [
    riskOf(issue, labels, pathsOf(candidates ?? [])),
    riskOf(issue, labels, pathsOf(likelyFiles)),
  ];
  const { isFarReaching, ...found } = higher(byRules.risk, byModel.risk) === byRules.risk ? byRules : byModel;
  const risk = higher(found.risk, opinion?.risk);
  const riskReasons = [
    ...found.riskReasons,
    ...(risk === found.risk ? [] : [`The language model rates the risk as ${risk}.`]),
  ];

  const { kind, lacks, score, statesNoTask, openQuestion } = gapsIn(issue, labels, candidates?.length === 0);
  const ambiguity = higher(ambiguityOf(score), opinion?.ambiguity);
  const questions = (opinion && opinion.ambiguity !== 'low' ? opinion.questions : [])
    .filter((question) => question.trim())
    .slice(0, MAX_QUESTIONS)
    .map((question) => `The language model asks: ${asCode(question.slice(0, QUESTION_CHARACTERS).toWellFormed())}`);

  const designReasons = [
    openQuestion && `The issue says ${asCode(openQuestion)}, which leaves a choice open.`,
    isFarReaching && 'The change may affect much of the project or its users.',
    kind === 'change' &&
      found.sensitive.length > 0 &&
      `The issue asks for new behaviour in a sensitive area: ${found.sensitive.map(({ area }) => area).join(', ')}.`,
    opinion?.needsDesign && 'The language model sees a choice between designs.',
  ].filter((reason) => typeof reason === 'string');
  // The rules' score decides nothing, since it tells unclear issues from clear ones no better than chance.
  const isUnclear = statesNoTask || (opinion?.ambiguity ?? 'low') !== 'low';
  const needsDesign = designReasons.length > 0;
  const applies = {
    'agent-ready': !isUnclear && !needsDesign && risk === 'low',
    'needs-human-clarification': isUnclear,
    'needs-design': needsDesign,
  };
  return {
    kind,
    lacks: [...lacks, ...questions],
    ambiguity,
    risk,
    riskReasons,
    sensitive: found.sensitive,
    designReasons,
    suggestedLabels: LABELS.filter((label) => applies[label]),
    likelyFiles,
  };
}

/**
 * An issue that already has one of the loop's labels gets no more. A person has triaged it, or the run whose label
 * started this one.
 */
export const labelsToAdd = (suggested: string[], present: string[]): string[] =>
  present.some((label) => LABELS.some((ours) => ours === label.toLowerCase())) ? [] : suggested;
