import { isInstructions } from '#checkout/instructions';
import { redactSecrets } from '#contracts/secrets';
import { sensitiveInLine, sensitiveInPath, type Area } from '../catalogue/sensitive.ts';
import type { Concern } from './draft.ts';

const MOST_CONCERNS = 20;
const ORDINARY_MODES = ['000000', '100644', '100755'];
/** What steers the next agent, or the tools of whoever checks the branch out. */
const STEERING =
  /(?:^|\/)(?:\.git(?:modules|attributes)|\.mcp\.json|\.envrc)$|(?:^|\/)\.(?:claude|codex|cursor|vscode|devcontainer|githooks)\//i;

/** One file of a commit, as git itself describes it. */
export interface ChangedFile {
  path: string;
  /** 000000 if it was deleted. */
  mode: string;
  /** Its hunks. Null for a binary file. */
  lines: string[] | null;
}

interface Sign {
  area: Area | 'unreadable';
  evidence: string;
}

/** What a person must see before it is pushed, whatever the issue was about. */
export function concernsOf(files: ChangedFile[]): Concern[] {
  const concerns = files.flatMap(({ path, mode, lines }) => {
    const changed = (lines ?? []).filter((line) => /^[+-]/.test(line));
    const added = changed.flatMap((line) => (line.startsWith('+') ? line.slice(1) : [])).join('\n');
    const signs: (Sign | false)[] = [
      ...sensitiveInPath(path),
      ...changed.flatMap(sensitiveInLine),
      redactSecrets(added).redactions > 0 && { area: 'secrets', evidence: 'what looks like a credential' },
      mode === '000000' && { area: 'deletion', evidence: 'the file is deleted' },
      STEERING.test(path) && { area: 'infrastructure', evidence: 'settings of tools' },
      isInstructions(path) && { area: 'infrastructure', evidence: 'instructions for agents' },
      !ORDINARY_MODES.includes(mode) && { area: 'unreadable', evidence: 'a link or submodule' },
      lines === null && { area: 'unreadable', evidence: 'a binary file' },
    ];
    return [...new Map(signs.flatMap((sign) => (sign ? [[sign.area, { ...sign, path }] as const] : []))).values()];
  });
  return concerns.slice(0, MOST_CONCERNS);
}
