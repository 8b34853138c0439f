import { jest } from '@jest/globals';
import { readSettings } from '#platform/config';
import { openInBrowser } from '../../cli/browser.ts';
import { ConsentPoller } from '../../cli/tools/consent-poller.ts';
import { requireSafe } from '../../services/mcp-gateway/workspace-services/service-fetch.ts';
import { namespaced } from '../../services/mcp-gateway/workspace-services/tool-names.ts';
import { fc, holds } from '../support/properties.js';

const url = 'https://tracker.example.com/mcp';
const bundleOf = (text) => readSettings({ MEMORY_WORKSPACE_SERVICES: text }).MEMORY_WORKSPACE_SERVICES;

test('a bundle may come from a file that was saved on Windows', () => {
  expect(bundleOf(`\ufeff{\r\n"tracker": {"url": "${url}"}\r\n}\r\n`)).toEqual([{ name: 'tracker', url }]);
});

test.each([
  ['{"a": {"clientSecret": hidden}}', 'must be JSON'],
  [`[{"url": "${url}"}]`, 'must be JSON'],
  [`{"a__b": {"url": "${url}"}}`, "a service's name"],
  ['{"a": {"url": "http://hidden.example.com"}}', 'a.url: must be an https URL'],
  [`{"a": {"url": "${url}", "clientSecret": "hidden"}}`, 'a: needs a clientId'],
  [`{"a": {"url": "${url}", "client_id": "hidden"}}`, 'client_id'],
])('the bundle %s is refused, with no value shown', (text, message) => {
  expect(() => bundleOf(text)).toThrow(message);
  expect(() => bundleOf(text)).not.toThrow('hidden');
});

test.each(['ftp://tracker.example.com', 'http://tracker.example.com', 'http://localhost'])(
  'a remote service may not name %s',
  (named) => expect(() => requireSafe({ name: 'tracker', url }, new URL(named))).toThrow('not https'),
);

test.each(['about:blank', '--help'])('%s is not opened', (address) => {
  expect(() => openInBrowser(address)).toThrow('not http or https');
});

describe('the names of namespaced tools', () => {
  const name = fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^(a{60})?[a._]{1,2}$/));
  const always = (check) =>
    holds(fc.uniqueArray(name), (tools) => check(tools.map((tool) => namespaced('wiki', tool))));

  test('are ones that a model takes', () =>
    always((names) => {
      for (const each of names) expect(each).toMatch(/^wiki__[\w-]{0,44}$/);
    }));

  test('stay apart', () => always((names) => expect(new Set(names).size).toBe(names.length)));
});

test('a question goes once, though a check by hand overtakes the one in the background', async () => {
  jest.useFakeTimers();
  const connected = { status: 'connected', services: [] };
  const sent = [];
  let reply;
  const watch = new ConsentPoller({
    status: () => new Promise((resolve) => (reply = resolve)),
    say: (text) => sent.push(text),
    inTurn: (work) => work(),
    send: async (line) => void sent.push(line),
  });
  watch.keep('query a');
  await jest.advanceTimersToNextTimerAsync();
  await watch.update(connected);
  reply(connected);
  await jest.runAllTimersAsync();
  jest.useRealTimers();
  expect(sent).toEqual(['query a']);
});
