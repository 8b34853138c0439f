import { Group } from '@mantine/core';
import { diffWordsWithSpace } from 'diff';
import { Fragment, useMemo, type ReactNode } from 'react';
import type { Source } from '#contracts';
import { citeSource } from '#contracts/citation';
import { OutsideLink } from './links.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'accent';

const TONES: Record<Tone, string[]> = {
  good: [
    'active',
    'approved',
    'succeeded',
    'healthy',
    'ready',
    'enabled',
    'connected',
    'working',
    'completed',
    'confirmed',
  ],
  warn: [
    'pending',
    'waiting_for_approval',
    'stale',
    'paused',
    'blocked',
    'downloading',
    'loading',
    'outdated',
    'medium',
  ],
  bad: [
    'not_carried_out',
    'failed',
    'failing',
    'rejected',
    'deleted',
    'unavailable',
    'error',
    'revoked',
    'denied',
    'high',
    'wrong',
  ],
  accent: ['running', 'queued'],
};
const UNITS = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;
const DIFF_MS = 300;

export const inWords = (name: string): string =>
  name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replaceAll('_', ' ');
export const count = (value: number): string => value.toLocaleString('en');
export const counted = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`;
export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const Tag = ({ tone, children }: { tone?: Tone; children: ReactNode }) => (
  <span className="tag" data-tone={tone}>
    {children}
  </span>
);

export const Status = ({ value }: { value: string }) => (
  <Tag tone={(Object.keys(TONES) as Tone[]).find((tone) => TONES[tone].includes(value))}>{inWords(value)}</Tag>
);

export const Tags = ({ values }: { values: string[] }) => (
  <Group gap={4}>
    {values.map((value) => (
      <Tag key={value}>{value}</Tag>
    ))}
  </Group>
);

function relative(at: string): string {
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return unit
    ? new Intl.RelativeTimeFormat('en').format(Math.round(seconds / unit[1]), unit[0])
    : seconds > 5
      ? 'within a minute'
      : 'just now';
}

export const When = ({ at }: { at: string | null }) =>
  at && (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {relative(at)}
    </time>
  );

/** Stored text is shown as it was written, and never read as Markdown or HTML. */
export const Verbatim = ({ isCode, children }: { isCode?: boolean; children: ReactNode }) => (
  <pre className="verbatim" data-code={isCode || undefined} tabIndex={isCode ? 0 : undefined}>
    {children}
  </pre>
);

export function TextDiff({ before, after }: { before: string; after: string }) {
  const parts = useMemo(() => diffWordsWithSpace(before, after, { timeout: DIFF_MS }), [before, after]);
  if (!parts)
    return (
      <Verbatim>
        <del>{before}</del>
        {'\n'}
        <ins>{after}</ins>
      </Verbatim>
    );
  return (
    <Verbatim>
      {parts.map(({ added, removed, value }, index) =>
        added ? <ins key={index}>{value}</ins> : removed ? <del key={index}>{value}</del> : value,
      )}
    </Verbatim>
  );
}

export const Patch = ({ diff }: { diff: string }) => (
  <Verbatim isCode>
    {diff
      .split(/(?<=\n)/)
      .map((line, index) =>
        /^\+(?!\+\+ )/.test(line) ? (
          <ins key={index}>{line}</ins>
        ) : /^-(?!-- )/.test(line) ? (
          <del key={index}>{line}</del>
        ) : (
          line
        ),
      )}
  </Verbatim>
);

export const Cited = ({ source }: { source: Source }) =>
  !source.path && source.url ? <OutsideLink url={source.url} /> : citeSource(source);

/** Entries without a value are left out. */
export const Facts = ({ of }: { of: Record<string, ReactNode> }) => (
  <dl className="facts">
    {Object.entries(of).map(
      ([name, value]) =>
        (value || value === 0) && (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ),
    )}
  </dl>
);
