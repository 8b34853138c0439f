import { randomUUID } from 'node:crypto';

export const SECRET = ['q7Zk', '4Rw9', 'Lp2x', 'V8mT', '3cN6'].join('');
export const jsonLines = (records) =>
  records
    .flat()
    .map((record) => `${JSON.stringify(record)}\n`)
    .join('');

/** Each record is later than the one before. */
function clockFrom(start) {
  let time = start ?? 0;
  return () => new Date((time = Math.max(time + 1, start ? 0 : Date.now()))).toISOString();
}

/** Writes records as Claude Code does. */
export function claudeRecords({ cwd = '/work/shop', sessionId = randomUUID(), start, ...envelope } = {}) {
  const now = clockFrom(start);
  const record = (type, fields) => ({
    type,
    uuid: randomUUID(),
    sessionId,
    timestamp: now(),
    cwd,
    gitBranch: 'main',
    ...envelope,
    ...fields,
  });
  const user = (content, fields) => record('user', { message: { role: 'user', content }, ...fields });
  const reply = (block, { id = randomUUID(), output = 5 } = {}) =>
    record('assistant', {
      message: {
        id,
        model: 'claude-test',
        content: [typeof block === 'string' ? { type: 'text', text: block } : block],
        usage: {
          input_tokens: 10,
          cache_read_input_tokens: 100,
          cache_creation_input_tokens: 20,
          output_tokens: output,
        },
      },
    });
  const call = (name, input, content, isError = false, id = randomUUID()) => [
    reply({ type: 'tool_use', id, name, input }),
    user([{ type: 'tool_result', tool_use_id: id, content, is_error: isError }]),
  ];
  return { sessionId, record, user, reply, call };
}

/** Writes records as Codex does. */
export function codexRecords({ cwd = '/work/shop', sessionId = randomUUID(), ...meta } = {}) {
  const now = clockFrom();
  const record = (type, payload) => ({ timestamp: now(), type, payload });
  const message = (role, text) =>
    record('response_item', { type: 'message', role, content: [{ type: 'input_text', text }] });
  const call = (name, input, output, id = randomUUID()) => [
    typeof input === 'string'
      ? record('response_item', { type: 'custom_tool_call', name, call_id: id, input })
      : record('response_item', { type: 'function_call', name, call_id: id, arguments: JSON.stringify(input) }),
    record('response_item', { type: 'function_call_output', call_id: id, output }),
  ];
  const tokens = (input_tokens, cached_input_tokens, output_tokens) =>
    record('event_msg', {
      type: 'token_count',
      info: { total_token_usage: { input_tokens, cached_input_tokens, output_tokens } },
    });
  const head = [
    record('session_meta', { id: sessionId, cwd, ...meta }),
    record('turn_context', { cwd, model: 'codex-test' }),
  ];
  return { sessionId, head, record, message, call, tokens };
}

/** Builds a turn of five entries: a prompt, a command that fails, an edit, the command again, and a reply. */
export function claudeTurn({ user, call, reply }, cwd = '/work/shop') {
  return [
    user('Mend the rounding, 谢谢'),
    call('Bash', { command: `DEMO_API_KEY=${SECRET} npm test` }, `Exit code 1\nexpected 0.30\ntoken=${SECRET}`, true),
    call('Edit', { file_path: `${cwd}/src/tax.js`, old_string: 'floor', new_string: 'round' }, 'Updated'),
    call('Bash', { command: 'npm test' }, '3 passed'),
    reply('It rounds now.'),
  ].flat();
}

/** Builds entries as an uploader sends them. A string stands for a prompt. */
export const entriesOf = (...steps) =>
  steps.map((step, index) => ({
    id: `e${index}`,
    line: index + 1,
    at: null,
    ...(typeof step === 'string' ? { kind: 'prompt', text: step } : step),
  }));

export const finishSession = (project, agentSessionId, entries) =>
  project.post('/sessions', {
    upload: { agentCli: 'claude', agentSessionId, hostname: 'desk', from: 0, to: 1, entries, finishedAt: new Date() },
  });

export const reply = (text) => ({ kind: 'message', text });
export const edit = (path, line = '') => ({ kind: 'edit', text: `+ ${line}`, outcome: 'ok', files: [path] });
