import { join } from 'node:path';
import { TRANSCRIPT_LIMITS } from '#contracts/transcript-limits';
import { humanText } from '../../transcripts/human-text.ts';
import { filesOfPatch, markedLines } from '../../transcripts/patch.ts';
import type { Call, Recorder, Result, TranscriptFormat } from '../../transcripts/recorder.ts';
import { safeText } from '../../transcripts/safe-text.ts';
import {
  countOf,
  fieldsOf,
  integerOf,
  labelOf,
  parseFields,
  stringOf,
  textsOf,
  type Fields,
} from '../../transcripts/values.ts';
import { codexHome } from './index.ts';

const SHELLS = /^(?:shell|shell_command|exec_command|local_shell|container\.exec)$/;
/** Current models call every tool from a script. Those calls appear only as events, whose ids have this prefix. */
const SCRIPT = { tool: 'exec', idPrefix: 'exec-' };
const OUTCOMES: Record<string, Result['outcome']> = { completed: 'ok', failed: 'failed', declined: 'rejected' };

export const codexTranscript: TranscriptFormat = {
  folder: () => join(codexHome(), 'sessions'),
  recognises: isCodexRecord,
  read: readCodexRecord,
};

function isCodexRecord({ type, payload }: Fields): boolean {
  return !!payload && /^(?:session_meta|turn_context|response_item|event_msg)$/.test(stringOf(type));
}

function readCodexRecord(record: Fields, recorder: Recorder): void {
  const { known } = recorder;
  const payload = fieldsOf(record.payload);
  recorder.place.subagent = known.subagent;
  // A fork repeats its parent's header and history after its own header, so those records are skipped.
  if ((integerOf(record.ordinal) ?? Infinity) < (known.ownFrom ?? 0)) return;
  if (record.type === 'session_meta' && !known.sessionId) {
    const spawn = fieldsOf(fieldsOf(fieldsOf(payload.source).subagent).thread_spawn);
    const parent = labelOf(payload.parent_thread_id ?? spawn.parent_thread_id);
    const [id, root] = [labelOf(payload.id), labelOf(payload.session_id)];
    known.sessionId = parent ? (root !== id && root) || parent : id;
    known.subagent = parent || fieldsOf(payload.source).subagent ? id : undefined;
    known.branch = labelOf(fieldsOf(payload.git).branch);
    known.ownFrom = integerOf(payload.subagent_history_start_ordinal);
    recorder.enter(payload.cwd);
  } else if (record.type === 'turn_context') {
    known.model = labelOf(payload.model) ?? known.model;
    recorder.enter(payload.cwd);
  } else if (record.type === 'response_item') readItem(payload, recorder);
  else if (record.type === 'event_msg') readEvent(payload, recorder);
}

/** Messages come as events too, but not in every version, so they are read from the items alone. */
function readEvent(event: Fields, recorder: Recorder): void {
  const total = fieldsOf(event.info).total_token_usage;
  if (event.type === 'token_count' && total) {
    const usage = fieldsOf(total);
    const [cacheRead, cacheWrite] = [countOf(usage.cached_input_tokens), countOf(usage.cache_write_input_tokens)];
    recorder.count({
      id: recorder.known.subagent ?? 'total',
      input: countOf(countOf(usage.input_tokens) - cacheRead - cacheWrite),
      cacheRead,
      cacheWrite,
      output: countOf(usage.output_tokens),
    });
  } else if (event.type === 'item_completed') readScriptedCall(fieldsOf(event.item), recorder);
  else if (event.type === 'task_started') recorder.become('working');
  else if (event.type === 'task_complete' || event.type === 'turn_aborted') {
    recorder.abandonCalls();
    if (event.type === 'turn_aborted') recorder.say('interruption');
    recorder.become('waiting');
  }
}

function readScriptedCall(item: Fields, recorder: Recorder): void {
  const id = labelOf(item.id);
  const call = id?.startsWith(SCRIPT.idPrefix) && scriptedCallOf(item);
  if (!call) return;
  recorder.call(id, call);
  recorder.answer(id, {
    outcome: OUTCOMES[stringOf(item.status)] ?? 'unknown',
    exitCode: integerOf(item.exit_code),
    output: stringOf(item.aggregated_output ?? item.stderr),
  });
}

function scriptedCallOf({ type, command, changes, server, tool }: Fields): Call | undefined {
  if (type === 'CommandExecution') return { kind: 'command', text: commandLine(command) };
  if (type === 'McpToolCall') return { kind: 'tool', text: `mcp__${stringOf(server)}__${stringOf(tool)}` };
  if (type !== 'FileChange') return undefined;
  const files = Object.entries(fieldsOf(changes)).map(([path, change]): Fields => ({ path, ...fieldsOf(change) }));
  return {
    kind: 'edit',
    text: files
      .map((file) => stringOf(file.unified_diff) || markedLines('', file.type === 'add' && file.content))
      .join('\n'),
    files: files.flatMap((file) => [stringOf(file.path), stringOf(file.move_path)]),
  };
}

function readItem(item: Fields, recorder: Recorder): void {
  const callId = labelOf(item.call_id);
  if (item.type === 'message') return readMessage(item, recorder);
  if (item.type === 'custom_tool_call' && item.name === SCRIPT.tool) return recorder.become('working');
  if (item.type === 'function_call' || item.type === 'custom_tool_call') {
    const given = stringOf(item.arguments ?? item.input);
    const input = parseFields(given) ?? { input: given };
    // Polling a running command is not recorded as a call, since its result belongs to that command.
    const running = item.name === 'write_stdin' && recorder.take(`process ${integerOf(input.session_id)}`);
    if (running && callId) recorder.known.open.push({ callId, entry: running });
    else recorder.call(callId, callOf(stringOf(item.name), input));
  } else if (item.type === 'local_shell_call') recorder.call(callId, callOf('shell', fieldsOf(item.action)));
  else if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output')
    readOutput(callId, textsOf(item.output).join('\n'), recorder);
  else if (item.type !== 'reasoning') return;
  recorder.become('working');
}

function readMessage({ role, content, phase }: Fields, recorder: Recorder): void {
  if (role === 'assistant') {
    recorder.say('message', textsOf(content).join('\n'));
    recorder.become(phase === 'commentary' ? 'working' : 'waiting');
  }
  const prompt = role === 'user' && humanText(textsOf(content));
  if (!prompt) return;
  recorder.say('prompt', prompt);
  recorder.become('working');
}

function callOf(name: string, input: Fields): Call {
  const command = SHELLS.test(name) ? commandLine(input.command ?? input.cmd) : undefined;
  const patch = name === 'apply_patch' ? stringOf(input.input) : /^apply_?patch\b/.test(command ?? '') && command;
  if (patch) {
    const folder = stringOf(input.workdir);
    const files = filesOfPatch(patch);
    const placed = files.map((file) => (!folder || /^(?:[\\/]|[a-z]:)/i.test(file) ? file : `${folder}/${file}`));
    return { kind: 'edit', text: patch, files: placed };
  }
  return command === undefined ? { kind: 'tool', text: name } : { kind: 'command', text: command };
}

function commandLine(command: unknown): string {
  if (!Array.isArray(command)) return stringOf(command);
  const words = command.map(stringOf);
  if (words.length === 3 && /sh$/.test(words[0]!) && /^-l?c$/.test(words[1]!)) return words[2]!;
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}

function readOutput(callId: string | undefined, text: string, recorder: Recorder): void {
  const { processId, ...result } = resultOf(text);
  const call = recorder.known.open.find((open) => open.callId === callId);
  if (call?.entry.kind === 'command' && processId) {
    call.callId = `process ${processId}`;
    call.entry.output = safeText(`${call.entry.output ?? ''}\n${result.output}`, TRANSCRIPT_LIMITS.output);
  } else recorder.answer(callId, result);
}

/** Codex records no error flag, so the exit code is read from a heading or from the JSON around the output. */
function resultOf(text: string): Result & { processId?: string } {
  const wrapped = text.startsWith('{') ? parseFields(text) : undefined;
  const [whole = '', heading = ''] = /^((?:[A-Z].{0,200}\n){1,8}?)Output:\n?/.exec(text) ?? [];
  const stated = /^(?:Exit code: |Process exited with code )(-?\d{1,10})$/m.exec(
    heading || text.split('\n', 1)[0]!,
  )?.[1];
  const exitCode = stated ? Number(stated) : integerOf(fieldsOf(wrapped?.metadata).exit_code);
  const output = typeof wrapped?.output === 'string' ? wrapped.output : text.slice(whole.length);
  if (exitCode !== undefined) return { outcome: exitCode === 0 ? 'ok' : 'failed', exitCode, output };
  const processId = /^Process running with session ID (\d{1,15})$/m.exec(heading)?.[1];
  return { outcome: outcomeInWords(output), output, processId };
}

function outcomeInWords(output: string): Result['outcome'] {
  if (/^(?:(?:exec command|patch) rejected|aborted by user)/.test(output)) return 'rejected';
  if (/^(?:apply_patch verification failed|failed (?:in sandbox|to parse)|execution error)/.test(output))
    return 'failed';
  return output.startsWith('Success. Updated') ? 'ok' : 'unknown';
}
