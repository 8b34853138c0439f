import type { SessionCli } from '#contracts';
import type { TranscriptFormat } from '../transcripts/recorder.ts';
import { claudeTranscript } from './claude/transcript.ts';
import { codexTranscript } from './codex/transcript.ts';
import { geminiTranscript } from './gemini/transcript.ts';
import { opencodeTranscript } from './opencode/transcript.ts';

/**
 * These are kept out of the adapters, so that a hook does not load them. Claude Code's is last, since it is the least
 * strict.
 */
export const TRANSCRIPT_FORMATS: Record<SessionCli, TranscriptFormat> = {
  codex: codexTranscript,
  gemini: geminiTranscript,
  opencode: opencodeTranscript,
  claude: claudeTranscript,
};
