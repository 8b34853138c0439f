import { join } from 'node:path';
import { humanText, slashCommand } from '../../transcripts/human-text.ts';
import { markedLines } from '../../transcripts/patch.ts';
import type { Call, Recorder, Result, TranscriptFormat } from '../../transcripts/recorder.ts';
import { blocksOf, countOf, fieldsOf, labelOf, stringOf, textsOf, type Fields } from '../../transcripts/values.ts';
import { claudeHome } from './index.ts';

const REJECTION =
  /^(?:The user doesn't want to|Permission (?:for this tool use|to use .{1,500}?) (?:was|has been) denied|\[Request interrupted by user)/;
const REASON_FOR_REJECTION =
  /^The user doesn't want to proceed.{0,300}?the user said:\n([^]*?)(?:\n\nNote: The user's next message[^]*)?$/;
const ASKS_THE_USER = ['AskUserQuestion', 'ExitPlanMode'];

export const claudeTranscript: TranscriptFormat = {
  folder: () => join(claudeHome(), 'projects'),
  recognises: isClaudeRecord,
  read: readClaudeRecord,
};

function isClaudeRecord({ type, sessionId, message }: Fields): boolean {
  return typeof sessionId === 'string' || ((type === 'user' || type === 'assistant') && 'content' in fieldsOf(message));
}

function readClaudeRecord(record: Fields, recorder: Recorder): void {
  const { known, place } = recorder;
  place.recordId = labelOf(record.uuid);
  place.subagent = record.isSidechain === true ? (labelOf(record.agentId) ?? 'sidechain') : undefined;
  if (!known.folder && record.cwd) known.subagent = place.subagent && labelOf(record.agentId);
  known.sessionId ??= labelOf(record.sessionId);
  known.branch = labelOf(record.gitBranch) ?? known.branch;
  recorder.enter(record.cwd);

  const attachment = fieldsOf(record.attachment);
  if (record.type === 'user') readUser(record, recorder);
  else if (record.type === 'assistant') readAssistant(record, recorder);
  else if (record.subtype === 'turn_duration' || record.subtype === 'stop_hook_summary') recorder.become('waiting');
  // A queued command is a prompt that the user typed while the agent was working.
  else if (attachment.type === 'queued_command' && attachment.commandMode === 'prompt' && isFromHuman(attachment))
    recorder.say('prompt', humanText(textsOf(attachment.prompt)));
}

function isFromHuman({ origin, isMeta, isCompactSummary, isVisibleInTranscriptOnly }: Fields): boolean {
  return !isMeta && !isCompactSummary && !isVisibleInTranscriptOnly && (fieldsOf(origin).kind ?? 'human') === 'human';
}

function readUser(record: Fields, recorder: Recorder): void {
  const { content } = fieldsOf(record.message);
  const results = blocksOf(content).filter(({ type }) => type === 'tool_result');
  for (const block of results) {
    const result = resultOf(block, fieldsOf(record.toolUseResult));
    const kind = recorder.answer(labelOf(block.tool_use_id), result);
    // Only built-in tools are trusted here, since any other tool could forge the user's words in its output.
    if (result.outcome === 'rejected' && (kind === 'command' || kind === 'edit'))
      recorder.say('prompt', humanText([REASON_FOR_REJECTION.exec(result.output)?.[1] ?? '']));
    recorder.become('working');
  }
  if (results.length > 0 || !isFromHuman(record)) return;

  const texts = textsOf(content);
  const prompt = humanText(texts);
  if (/^\/(?:exit|quit)$/.test(slashCommand(texts[0] ?? '')?.name ?? '')) return recorder.become('done');
  if (!prompt) return;
  recorder.abandonCalls();
  const isInterruption = prompt.startsWith('[Request interrupted by user');
  if (isInterruption) recorder.say('interruption');
  else recorder.say('prompt', prompt);
  recorder.become(isInterruption ? 'waiting' : 'working');
}

function resultOf(block: Fields, { interrupted, backgroundTaskId, returnCodeInterpretation }: Fields): Result {
  const output = textsOf(block.content).join('\n');
  if (block.is_error !== true) {
    if (interrupted || backgroundTaskId) return { outcome: 'unknown', output };
    // An interpretation means that the exit code was not 0 but no failure, as when grep finds nothing.
    return { outcome: 'ok', exitCode: returnCodeInterpretation ? undefined : 0, output };
  }
  if (REJECTION.test(output)) return { outcome: 'rejected', output };
  const [heading = '', code] = /^(?:Error: )?Exit code (-?\d{1,10})/.exec(output) ?? [];
  return { outcome: 'failed', exitCode: code ? Number(code) : undefined, output: output.slice(heading.length) };
}

function readAssistant(record: Fields, recorder: Recorder): void {
  const message = fieldsOf(record.message);
  // These are Claude Code's own notices, such as an API error, and not the model's words.
  if (message.model === '<synthetic>' || record.isApiErrorMessage === true) {
    if (recorder.known.state === 'working') recorder.become('waiting');
    return;
  }
  if (!recorder.place.subagent) recorder.known.model = labelOf(message.model) ?? recorder.known.model;
  const usage = fieldsOf(message.usage);
  if (message.usage)
    recorder.count({
      id: labelOf(message.id) ?? recorder.place.recordId ?? `line ${recorder.place.line}`,
      input: countOf(usage.input_tokens),
      cacheRead: countOf(usage.cache_read_input_tokens),
      cacheWrite: countOf(usage.cache_creation_input_tokens),
      output: countOf(usage.output_tokens),
    });

  const text = textsOf(message.content).join('\n');
  recorder.say('message', text);
  const calls = blocksOf(message.content).filter(({ type }) => type === 'tool_use');
  for (const { id, name, input } of calls) recorder.call(labelOf(id), callOf(stringOf(name), fieldsOf(input)));
  // Many versions record no stop reason, so text without a tool call counts as the end of the turn.
  const isWaiting =
    calls.length > 0
      ? calls.some(({ name }) => ASKS_THE_USER.includes(stringOf(name)))
      : !!text && message.stop_reason !== 'tool_use';
  recorder.become(isWaiting ? 'waiting' : 'working');
}

function callOf(name: string, input: Fields): Call {
  if (/^(?:bash|powershell)$/i.test(name)) return { kind: 'command', text: stringOf(input.command) };
  if (!/^(?:Edit|MultiEdit|Write|NotebookEdit)$/.test(name)) return { kind: 'tool', text: name };
  const changes = (Array.isArray(input.edits) ? input.edits.map(fieldsOf) : [input]).flatMap(
    (edit) => markedLines(edit.old_string, edit.new_string ?? edit.content ?? edit.new_source) || [],
  );
  return { kind: 'edit', text: changes.join('\n'), files: [stringOf(input.file_path ?? input.notebook_path)] };
}
