import type { CommitRecord, MemoryInput } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { truncate } from '#contracts/text';
import type { Repository } from '../documents.ts';
import { git } from '../git.ts';

/** GitHub draws a line of dashes above the trailers of a squashed pull request. */
const TRAILER = /^(?:(?:[\w-]+-by|change-id): .*|-{9}\r?)$/gim;
/** Shorter messages, such as "wip" and "fix typo", are not worth a memory. */
const MIN_WORDS = 3;
/** These bots paste release notes, links and YAML below the subject, so only the subject is kept. */
const UPDATER = /^(?:dependabot|renovate|pre-commit-ci)\b.*\[bot\]$/;
/** GitHub gives this subject to a fix that was prepared in private, under a security advisory. */
const SECURITY_FIX = /^Merge (?:commit from fork|pull request from GHSA-[\w-]+)$/;
/** Git and the code hosts write these subjects when the author writes none. */
const STOCK_SUBJECT =
  /^(?:Merge (?:(?:remote-tracking )?branch|pull request) .*|(?:Update|Create|Delete) \S+[./]\S+|Add files via upload|Apply suggestions? from .*|(?:fixup|squash|amend)! .*)$/;
const REVERT = /^(?:Revert "|revert\b)/i;
const FIX = /\b(?:(?:hot|bug)?fix(?:e[sd])?|bug|regression)\b/i;
const words = new Intl.Segmenter('und', { granularity: 'word' });

export interface Commit {
  /** A commit whose message says nothing has no memory. */
  memory?: MemoryInput;
  record: Omit<CommitRecord, 'isMerged' | 'fileCount' | 'files'>;
}

/** Returns the prefix of the externalIds of a repository's commit messages. */
export const commitKey = (remote: string): string => `commit:${remote}:`;

/** Reads the latest commits of a range, oldest first and without merges. `within` is a path from the root. */
export async function readCommits(
  { root, remote }: Repository,
  { range, within, limit }: { range: string[]; within?: string; limit: number },
): Promise<Commit[]> {
  if (limit === 0) return [];
  const options = ['-z', '--no-merges', '--no-show-signature', '--encoding=UTF-8', '--date-order'];
  const log = await git(
    root,
    ...['--literal-pathspecs', 'log', ...options, `--max-count=${limit}`, '--format=%H%n%aI%n%cI%n%an%n%B'],
    ...[...range, '--', ...(within ? [within] : [])],
  );
  const entries = (log ?? '').split('\0').filter(Boolean);
  return entries.reverse().map((entry) => commitOf(entry, remote));
}

function commitOf(entry: string, remote: string): Commit {
  const [commit = '', authoredAt = '', committedAt = '', author = '', subject = '', ...body] = entry.split('\n');
  const isStock = SECURITY_FIX.test(subject) || STOCK_SUBJECT.test(subject);
  // A squashed pull request lists its commits, and the first usually has the same subject.
  const repeat = `* ${subject.replace(/ \(#\d+\)$/, '')}`;
  const lines = [
    isStock ? '' : subject,
    ...(UPDATER.test(author) ? [] : body.filter((line) => line.trim() !== repeat)),
  ];
  const text = lines
    .join('\n')
    .replace(TRAILER, '')
    .replace(/(\r?\n){3,}/g, '\n\n')
    .trim();
  const wordCount = [...words.segment(text.slice(0, 200))].filter((segment) => segment.isWordLike).length;
  // The id uses the subject and the author date, since a rebase changes the hash and keeps those.
  const externalId = commitKey(remote) + sha256(`${authoredAt} ${subject}`).slice(0, 20);
  const reverts = /This reverts commit ([\da-f]{40,64})/.exec(text)?.[1];
  // A squashed pull request lists its own commits, and one of those may have been a revert.
  const isRevert = REVERT.test(subject) || (!!reverts && !/^\* Revert /m.test(text));
  const record: Commit['record'] = {
    commit,
    externalId,
    reverts,
    kind: SECURITY_FIX.test(subject) ? 'security' : isRevert ? 'revert' : FIX.test(subject) ? 'fix' : 'other',
    authoredAt: instantOf(authoredAt),
    committedAt: instantOf(committedAt),
  };
  if (wordCount < MIN_WORDS) return { record: { ...record, silentSubject: truncate(subject, 200) } };
  return {
    record,
    memory: {
      text,
      type: 'implementation',
      tags: ['commit'],
      // A bare subject says little but is short enough to match a question closely, so it gets a lower importance.
      importance: text.includes('\n') ? 2 : 1,
      occurredAt: authoredAt,
      speaker: author || undefined,
      externalId,
      sources: [{ kind: 'commit', commit, repository: remote }],
    },
  };
}

/** An imported history may hold an invalid date, which is read as the epoch. */
function instantOf(date: string): string {
  return new Date(/^\d{4}-/.test(date) ? Date.parse(date) || 0 : 0).toISOString();
}
