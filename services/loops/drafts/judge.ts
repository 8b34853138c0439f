import { isInstructions } from '#checkout/instructions';
import { redactSecrets } from '#contracts/secrets';
import { sensitiveInLine, sensitiveInPath, type Area } from '../catalogue/sensitive.ts';
import type { Concern } from './draft.ts';

const MAX_CONCERNS = 20;
const ORDINARY_MODES = ['000000', '100644', '100755'];
/** These files configure the next agent, or the tools of whoever checks the branch out. */
const TOOL_SETTINGS =
  /(?:^|\/)(?:\.git(?:modules|attributes)|\.mcp\.json|\.envrc)$|(?:^|\/)\.(?:claude|codex|cursor|vscode|devcontainer|githooks)\//i;

/** This is one file of a commit, as git describes it. */
export interface ChangedFile {
  path: string;
  /** The mode is 000000 if the file was deleted. */
  mode: string;
  /** These are the lines of the file's hunks, or null for a binary file. */
  lines: string[] | null;
}

interface Finding {
  area: Area | 'unreadable';
  evidence: string;
}

/** Returns the changes that a person must see before a draft is pushed, whatever the issue was about. */
export function concernsOf(files: ChangedFile[]): Concern[] {
  const concerns = files.flatMap(({ path, mode, lines }) => {
    const changed = (lines ?? []).filter((line) => /^[+-]/.test(line));
    const added = changed.flatMap((line) => (line.startsWith('+') ? line.slice(1) : [])).join('\n');
    const findings: (Finding | false)[] = [
      ...sensitiveInPath(path),
      ...changed.flatMap(sensitiveInLine),
      redactSecrets(added).redactions > 0 && { area: 'secrets', evidence: 'what looks like a credential' },
      mode === '000000' && { area: 'deletion', evidence: 'the file is deleted' },
      TOOL_SETTINGS.test(path) && { area: 'infrastructure', evidence: 'settings of tools' },
      isInstructions(path) && { area: 'infrastructure', evidence: 'instructions for agents' },
      !ORDINARY_MODES.includes(mode) && { area: 'unreadable', evidence: 'a link or submodule' },
      lines === null && { area: 'unreadable', evidence: 'a binary file' },
    ];
    return [
      ...new Map(
        findings.flatMap((finding) => (finding ? [[finding.area, { ...finding, path }] as const] : [])),
      ).values(),
    ];
  });
  return concerns.slice(0, MAX_CONCERNS);
}
