import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathSetting } from '#contracts/path-setting';
import { humanText } from '../../transcripts/human-text.ts';
import { filesOfPatch, markedLines } from '../../transcripts/patch.ts';
import type { Call, Result, TranscriptFormat } from '../../transcripts/recorder.ts';
import { blocksOf, countOf, fieldsOf, integerOf, labelOf, stringOf, type Fields } from '../../transcripts/values.ts';
import { COPIES_FOLDER } from './plugin.ts';

/** Reads the session copies that our plugin writes, which have one message on each line. */
export const opencodeTranscript: TranscriptFormat = {
  folder: () => join(pathSetting('XDG_DATA_HOME') ?? join(homedir(), '.local/share'), COPIES_FOLDER),
  recognises: ({ agent }) => agent === 'opencode',
  read(record, recorder) {
    const { known, place } = recorder;
    known.sessionId ??= labelOf(record.sessionId);
    known.model = labelOf(record.modelID) ?? known.model;
    place.recordId = labelOf(record.messageId);
    recorder.enter(record.cwd);
    const texts = [record.texts].flat().map(stringOf);
    if (record.role === 'user') recorder.say('prompt', humanText(texts));
    else if (record.isSummary !== true) recorder.say('message', texts.join('\n'));
    for (const call of blocksOf(record.calls ?? [])) {
      recorder.call(labelOf(call.callID), callOf(stringOf(call.tool), fieldsOf(call.input)));
      recorder.answer(labelOf(call.callID), resultOf(call));
    }
    const { input, output, reasoning, cache } = fieldsOf(record.tokens);
    if (record.tokens && place.recordId)
      recorder.count({
        id: place.recordId,
        input: countOf(input),
        cacheRead: countOf(fieldsOf(cache).read),
        cacheWrite: countOf(fieldsOf(cache).write),
        output: countOf(output) + countOf(reasoning),
      });
    recorder.become(record.role === 'user' || record.finish === 'tool-calls' ? 'working' : 'waiting');
  },
};

function callOf(tool: string, input: Fields): Call {
  if (tool === 'bash') return { kind: 'command', text: stringOf(input.command) };
  if (tool === 'apply_patch')
    return { kind: 'edit', text: stringOf(input.patchText), files: filesOfPatch(stringOf(input.patchText)) };
  if (tool !== 'edit' && tool !== 'write') return { kind: 'tool', text: tool };
  return {
    kind: 'edit',
    text: markedLines(input.oldString, input.newString ?? input.content),
    files: [stringOf(input.filePath)],
  };
}

function resultOf({ status, exit, output }: Fields): Result {
  const exitCode = integerOf(exit);
  const outcome = status === 'error' || exitCode ? 'failed' : status === 'completed' ? 'ok' : 'unknown';
  return { outcome, exitCode, output: stringOf(output) };
}
