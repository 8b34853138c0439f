import { generateKeyPairSync } from 'node:crypto';
import { readEvent } from '../../cli/hook/event.ts';
import { failureQuery } from '../../cli/hook/failure.ts';
import { isStrongEvidence } from '../../services/memory/search/relevance.ts';
import { fc, holds } from '../support/properties.js';

test('any JSON is an event or nothing', () => {
  const names = fc.constantFrom('SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'PostToolUseFailure');
  const tools = fc.constantFrom('Bash', 'Edit', 'apply_patch');
  holds(names, tools, fc.jsonValue(), (name, tool_name, value) => {
    const fields = ['cwd', 'session_id', 'prompt', 'tool_input', 'tool_response', 'error'].map((key) => [key, value]);
    const event = readEvent(
      `\ufeff${JSON.stringify({ hook_event_name: name, tool_name, ...Object.fromEntries(fields) })}\r\n`,
    );
    if (event) expect(event.name).toBe(name);
    else expect(name).toContain('ToolUse');
  });
});

test('input that is not JSON is named as the cause', () => {
  expect(() => readEvent('{"prompt": 1,}')).toThrow('not a JSON object');
});

test('no line of a key is sent, wherever the text is cut', () => {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const body = key.split('\n').slice(1, -3);
  holds(fc.nat(6000), fc.nat(600), (before, after) => {
    const text = `${'word '.repeat(before)}\n${key}${'word '.repeat(after)}`;
    const { query } = readEvent(JSON.stringify({ hook_event_name: 'UserPromptSubmit', prompt: text }));
    const sent = query + failureQuery('cat key', { tool_response: { exit_code: 1, stdout: text } });
    expect(body.filter((line) => sent.includes(line.slice(0, 24)))).toEqual([]);
  });
});

test('a long prompt without spaces keeps its question', () => {
  const prompt = `${'日志'.repeat(20_000)}为什么订单缓存没有清空`;
  expect(readEvent(JSON.stringify({ hook_event_name: 'UserPromptSubmit', prompt })).query).toContain('订单缓存');
});

test.each([
  [{ tool_response: 'ok\nerror handling is fine' }, undefined],
  [{ tool_response: { stdout: 'Error: shown by cat' } }, undefined],
  [{ hook_event_name: 'PostToolUseFailure', error: 'Error: x', is_interrupt: true }, undefined],
  [{ tool_response: 'src/a.c:3: error: no semicolon\r\nmake: stop' }, 'make\nsrc/a.c:3: error: no semicolon'],
  [{ tool_response: { exit_code: 2, stderr: 'one\ntwo\nthree\nfour' } }, 'make\ntwo\nthree\nfour'],
  [{ tool_response: 'Process exited with code 1\nOutput:\npermission denied' }, 'make\npermission denied'],
])('after the tool event %j, the hook searches for %j', (event, query) => {
  expect(failureQuery('make', event)).toBe(query);
});

test.each([
  [true, { cosine: 0.7, coverage: 0 }, 5, true],
  [false, { cosine: 0.7, coverage: 1 }, 1, true],
  [false, { cosine: 0.45, coverage: 0.2 }, 5, true],
  [true, { cosine: 0.45, coverage: 0.6 }, 5, true],
  [false, { cosine: 0.45, coverage: 0.2, weight: 0.1, rareWords: 2 }, 40, true],
  [true, { cosine: 0.45, coverage: 0.2, weight: 0.2, rareWords: 4 }, 40, true],
  [true, { cosine: 0.2, coverage: 0.1, named: true }, 10, true],
  [false, { cosine: null, coverage: 0.6 }, 5, true],
  [true, { cosine: null, coverage: 0.6 }, 5, false],
])(
  'evidence is strong (%s) for %j of %i words, with complete vectors %s',
  (strong, evidence, words, vectorsComplete) => {
    expect(isStrongEvidence(evidence, words, { minCosine: 0.35, vectorsComplete })).toBe(strong);
  },
);
