import type { MemoryInput } from '#contracts';
import { sha256 } from '#contracts/sha256';
import type { Repository } from './documents.ts';
import { git, headOf } from './git.ts';

const TRAILER = /^(?:[\w-]+-by|change-id): .*$/gim;
/** "wip" and "fix typo" teach nobody anything. */
const LEAST_WORDS = 3;
/** Below their subject they paste release notes, links and YAML. */
const UPDATER = /^(?:dependabot|renovate|pre-commit-ci)\b.*\[bot\]$/;
const words = new Intl.Segmenter('und', { granularity: 'word' });

/** What the externalId of each of a repository's commit messages starts with. */
export const commitKey = (remote: string): string => `commit:${remote}:`;

/** The messages of the latest commits, oldest first, without merges. */
export async function readCommits({ root, remote }: Repository, within: string, limit: number): Promise<MemoryInput[]> {
  if (limit === 0 || !(await headOf(root))) return [];
  const options = [
    '-z',
    '--no-merges',
    '--no-show-signature',
    '--encoding=UTF-8',
    `--max-count=${limit}`,
    '--format=%H%n%aI%n%an%n%B',
  ];
  const log = await git(root, '--literal-pathspecs', 'log', ...options, 'HEAD', '--', ...(within ? [within] : []));
  return (log ?? '')
    .split('\0')
    .reverse()
    .flatMap((entry): MemoryInput[] => {
      const [commit = '', authoredAt = '', author = '', ...message] = entry.split('\n');
      const lines = UPDATER.test(author) ? message.slice(0, 1) : message;
      const text = lines.join('\n').replace(TRAILER, '').trim();
      const wordCount = [...words.segment(text.slice(0, 200))].filter((segment) => segment.isWordLike).length;
      if (wordCount < LEAST_WORDS || /^(?:fixup|squash|amend)! /.test(text)) return [];
      // A rebase changes a commit's hash, but not its subject or when it was written.
      const key = sha256(`${authoredAt} ${message[0]}`).slice(0, 20);
      return [
        {
          text,
          type: 'implementation',
          tags: ['commit'],
          // A subject alone says little, yet is short enough to match a question closely.
          importance: text.includes('\n') ? 2 : 1,
          occurredAt: authoredAt,
          speaker: author || undefined,
          externalId: commitKey(remote) + key,
          sources: [{ kind: 'commit', commit, repository: remote }],
        },
      ];
    });
}
