import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { pathSetting } from '#contracts/path-setting';
import { humanText } from '../../transcripts/human-text.ts';
import { markedLines } from '../../transcripts/patch.ts';
import type { Call, Recorder, Result, TranscriptFormat } from '../../transcripts/recorder.ts';
import { blocksOf, countOf, fieldsOf, labelOf, stringOf, textsOf, type Fields } from '../../transcripts/values.ts';
import { shellResultOf } from './index.ts';

export const geminiTranscript: TranscriptFormat = {
  folder: () => join(pathSetting('GEMINI_CLI_HOME') ?? homedir(), '.gemini/tmp'),
  recognises: ({ sessionId, projectHash }) => typeof sessionId === 'string' && typeof projectHash === 'string',
  read(record, recorder, file) {
    const { known, place } = recorder;
    if (record.projectHash && !known.sessionId) readHeader(record, recorder, file);
    place.subagent = known.subagent;
    place.recordId = labelOf(record.id);
    if (!place.recordId) return;
    // Gemini CLI writes a whole message again each time that it grows.
    const isRepeat = known.lastMessage?.id === place.recordId;
    if (!isRepeat) known.lastMessage = { id: place.recordId, calls: 0 };
    if (record.type === 'gemini') readReply(record, recorder, isRepeat);
    const prompt = record.type === 'user' && !isRepeat && humanText(textsOf(record.content));
    if (!prompt) return;
    recorder.say('prompt', prompt);
    recorder.become('working');
  },
};

/**
 * No record names the working folder, so it is read from `.project_root`. A subagent's file lies in a folder named
 * after its parent session.
 */
function readHeader({ sessionId, kind }: Fields, recorder: Recorder, file: string): void {
  const isSubagent = kind === 'subagent';
  recorder.known.sessionId = isSubagent ? basename(dirname(file)) : labelOf(sessionId);
  recorder.known.subagent = isSubagent ? labelOf(sessionId) : undefined;
  const marker = join(file, isSubagent ? '../../..' : '../..', '.project_root');
  if (existsSync(marker)) recorder.enter(readFileSync(marker, 'utf8').trim());
}

function readReply({ content, model, tokens, toolCalls = [] }: Fields, recorder: Recorder, isRepeat: boolean): void {
  const { known, place } = recorder;
  known.model = labelOf(model) ?? known.model;
  const { input, cached, output, thoughts } = fieldsOf(tokens);
  if (tokens)
    recorder.count({
      id: place.recordId!,
      input: countOf(countOf(input) - countOf(cached)),
      cacheRead: countOf(cached),
      cacheWrite: 0,
      output: countOf(output) + countOf(thoughts),
    });
  const text = textsOf(content).join('\n');
  if (!isRepeat) recorder.say('message', text);
  const calls = blocksOf(toolCalls);
  for (const call of calls.slice(known.lastMessage!.calls)) {
    recorder.call(labelOf(call.id), callOf(stringOf(call.name), fieldsOf(call.args)));
    recorder.answer(labelOf(call.id), resultOf(call));
  }
  known.lastMessage!.calls = calls.length;
  recorder.become(text && calls.length === 0 ? 'waiting' : 'working');
}

function callOf(name: string, args: Fields): Call {
  if (name === 'run_shell_command') return { kind: 'command', text: stringOf(args.command) };
  if (name !== 'replace' && name !== 'write_file') return { kind: 'tool', text: name };
  return {
    kind: 'edit',
    text: markedLines(args.old_string, args.new_string ?? args.content),
    files: [stringOf(args.file_path)],
  };
}

function resultOf({ name, status, result }: Fields): Result {
  const response = fieldsOf(fieldsOf(blocksOf(result)[0]?.functionResponse).response);
  // Gemini CLI appends a hook's text to the result, so that is cut off.
  const [text = ''] = stringOf(response.output ?? response.error).split('<hook_context>', 1);
  if (status !== 'success') return { outcome: status === 'cancelled' ? 'rejected' : 'failed', output: text };
  if (name !== 'run_shell_command') return { outcome: 'ok', output: text };
  const { exit_code: exitCode, output } = shellResultOf(text);
  return { outcome: exitCode === 0 ? 'ok' : 'failed', exitCode, output };
}
