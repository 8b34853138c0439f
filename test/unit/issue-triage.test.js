import { execFileSync } from 'node:child_process';
import MarkdownIt from 'markdown-it';
import { parseInput } from '#contracts';
import { issueTriage } from '../../services/loops/catalogue/issue-triage/definition.ts';
import { definedIn } from '../../services/loops/catalogue/issue-triage/digest.ts';
import { findFiles } from '../../services/loops/catalogue/issue-triage/find-files.ts';
import { readIssue } from '../../services/loops/catalogue/issue-triage/issue-text.ts';
import { reportOf } from '../../services/loops/catalogue/issue-triage/report.ts';
import { taskPackOf } from '../../services/loops/catalogue/issue-triage/task-pack.ts';
import { LABELS, labelsToAdd, verdictOn } from '../../services/loops/catalogue/issue-triage/verdict.ts';
import { Codebase } from '../../checkout/codebase.ts';
import { fc, holds } from '../support/properties.js';
import { createRepository } from '../support/shell.js';

const read = (title, body = '') => readIssue({ title, body });
const filesAt = (...paths) => paths.map((path) => ({ path, reason: 'a reason' }));
const CLEAR = 'Calling `roundTotal(2.675)` returns 2.67 for every cart that I tried. It should return 2.68 instead.';

describe('the verdict', () => {
  const [READY, UNCLEAR, DESIGN] = LABELS;
  test.each([
    ['Totals are wrong', CLEAR, [READY], 'low'],
    ['Crash on start', '```\n$ shop serve --port 0\nTypeError: port is not a number\n```', [READY], 'low'],
    ['Wrong sign in the total', CLEAR, [READY], 'low'],
    ['It is broken', '', [UNCLEAR], 'low'],
    ['Layout is wrong', '![shot](https://example.com/a.png)', [UNCLEAR], 'low'],
    ['How do I round totals?', CLEAR, [UNCLEAR], 'low'],
    ['Totals are wrong', `${CLEAR} Should we use decimals everywhere?`, [DESIGN], 'low'],
    ['Totals are wrong', `${CLEAR} That is a breaking change.`, [DESIGN], 'medium'],
    ['Totals are wrong', `${CLEAR}\n\`\`\`\noauth2 1.9\n\`\`\``, [], 'medium'],
    ['Cannot log in when totals are wrong', CLEAR, [], 'high'],
    ['Add refunds of totals', CLEAR, [DESIGN], 'high'],
  ])('%s: %j', (title, body, suggestedLabels, risk) => {
    expect(verdictOn(read(title, body), [])).toMatchObject({ suggestedLabels, risk });
  });

  test('an issue that states a task is ready, whatever its ambiguity score', () => {
    const body = 'Since last week the monthly export is broken for all of our customers who have more than one shop.';
    const verdict = verdictOn(read('Export is broken', body), []);
    expect(verdict).toMatchObject({ ambiguity: 'high', suggestedLabels: [READY] });
    expect(verdict.lacks.join()).toContain('Steps');
  });

  describe('a template that nobody filled in', () => {
    const template = `<!-- Never paste a password.\nSay what you expected. -->\n### Steps to reproduce\n\n_No response_\n\n### Expected behaviour\n\n- [x] I have read the security policy and searched all the other issues for this one\n`;
    const verdict = () => verdictOn(read('Export fails', template), []);

    test('counts for nothing', () => {
      expect(verdict()).toMatchObject({ ambiguity: 'high', risk: 'low' });
      expect(verdict().lacks.join()).toMatch(/description.*Steps.*instead/);
    });

    test('reads the same with a BOM, colours and CRLF', () => {
      expect(read('Export fails', `\uFEFF\x1b[0m${template.replaceAll('\n', '\r\n')}`)).toEqual(
        read('Export fails', template),
      );
    });
  });

  describe('with likely files', () => {
    const on = (paths, labels = []) => verdictOn(read('Totals are wrong', CLEAR), labels, filesAt(...paths));

    test('is of high risk if the likeliest file is sensitive', () => {
      expect(on(['billing/total.go'])).toMatchObject({
        risk: 'high',
        sensitive: [{ area: 'billing', evidence: 'billing/total.go' }],
      });
    });

    test('is of medium risk if only the next file is sensitive', () => {
      expect(on(['cart.go', 'billing/total.go'])).toMatchObject({ risk: 'medium', sensitive: [] });
    });

    test('is of high risk if a label is sensitive', () => {
      expect(on(['cart.go'], ['security']).risk).toBe('high');
    });

    test('asks for clarification if no file matches', () => {
      expect(on([]).suggestedLabels).toEqual([UNCLEAR]);
    });
  });

  describe('whatever a model says', () => {
    const level = fc.constantFrom('low', 'medium', 'high');
    const paths = ['cart.go', 'tax.go', 'auth/login.go', 'a.go', 'b.go', 'billing/pay.go'];
    const opinions = fc.record({
      ambiguity: level,
      risk: level,
      needsDesign: fc.boolean(),
      questions: fc.array(fc.string()),
      files: fc.shuffledSubarray([...paths, 'invented.go']),
    });
    const bodies = fc.constantFrom('', CLEAR, `${CLEAR} Thoughts?`, `${CLEAR} It logs my password.`);
    const always = (check) =>
      holds(bodies, fc.shuffledSubarray(paths), opinions, (body, found, opinion) => {
        const on = (labels, given) => verdictOn(read('Totals are wrong', body), labels, filesAt(...found), given);
        check({ on, found, alone: on([]), advised: on([], opinion) });
      });

    test.each(['risk', 'ambiguity'])('the model cannot lower the %s', (scale) => {
      const rank = (verdict) => ['low', 'medium', 'high'].indexOf(verdict[scale]);
      always(({ alone, advised }) => expect(rank(advised)).toBeGreaterThanOrEqual(rank(alone)));
    });

    test('the model cannot make an issue ready', () => {
      always(({ alone, advised }) => {
        if (advised.suggestedLabels.includes(READY)) expect(alone.suggestedLabels).toEqual([READY]);
      });
    });

    test('the model cannot add files', () => {
      always(({ found, advised }) =>
        expect(found).toEqual(expect.arrayContaining(advised.likelyFiles.map(({ path }) => path))),
      );
    });

    test("the loop's own labels do not change the verdict", () => {
      always(({ on, alone }) => expect(on(alone.suggestedLabels)).toEqual(alone));
    });

    test('a triaged issue is not labelled again', () => {
      always(({ found, advised }) =>
        expect(labelsToAdd(advised.suggestedLabels, [LABELS[found.length % 3].toUpperCase()])).toEqual([]),
      );
    });
  });
});

describe('the risk', () => {
  test.each([
    ['CORS ignores the credentials option', CLEAR],
    ['Reflect the request origin when credentials are on', 'Browsers refuse a star with credentials.'],
    ['The preflight reply is wrong', 'I set `credentials` and got a star back.'],
    ['Cookies are not sent', "I call it with `credentials: 'include'`."],
    ['A header is missing', 'There is no Access-Control-Allow-Credentials in the reply.'],
    ['Totals are wrong', '```js\napp.use(share({ credentials: true }));\n```'],
    ['The zebra stripe is too dark', CLEAR],
    ['Our test infrastructure is slow', 'It is no secret that it takes an hour.'],
  ])('is low where a sensitive word has another sense: %s', (title, body) => {
    expect(verdictOn(read(title, body), [])).toMatchObject({ risk: 'low', riskReasons: [] });
  });

  test.each([
    ['Credentials are ignored', CLEAR],
    ['Pushing to origin asks for credentials', CLEAR],
    ['CORS errors are noisy', 'The credentials are logged with each of them.'],
    ['CORS fails on the bucket', 'It uses the wrong AWS credentials.'],
    ['CORS ignores the credentials option', 'The reply has my password in it.'],
  ])('is high where real secrets are meant: %s', (title, body) => {
    expect(verdictOn(read(title, body), [])).toMatchObject({ risk: 'high', sensitive: [{ area: 'secrets' }] });
  });

  test.each([
    ['The title mentions `password`, so the change probably involves secrets.', { title: 'It prints my password' }],
    ['A label mentions `security`, so the change probably involves security.', { labels: ['security'] }],
    ['The description mentions `refunds`, so the change probably involves billing.', { body: 'It hits refunds.' }],
    ['A heading or pasted text mentions `oauth2`, so the change may involve auth.', { body: '```\noauth2 1.9\n```' }],
    [
      'The likeliest file, `billing/a.go`, has `billing` in its path, so the change probably involves billing.',
      { paths: ['billing/a.go'] },
    ],
    [
      'Another likely file, `auth/a.go`, has `auth` in its path, so the change may involve auth.',
      { paths: ['a.go', 'auth/a.go'] },
    ],
    ['The description mentions `deadlock`, so a fix will be hard to test.', { body: 'It ends in a deadlock.' }],
  ])('says what was seen and where: %s', (reason, { title = 'Totals are wrong', body, labels = [], paths = [] }) => {
    expect(verdictOn(read(title, body), labels, filesAt(...paths)).riskReasons).toEqual([reason]);
  });
});

describe('likely files', () => {
  const FILES = {
    'src/cart/total.ts': 'export function roundTotal(cents: number) {\n  return Math.floor(cents);\n}\n',
    'src/cart/view.ts': 'import { roundTotal } from "./total";\nshow(roundTotal(a), roundTotal(b), "total");\n',
    'src/cart/total.spec.ts': 'it("gives cents", () => expect(roundTotal(1)).toBe(1));\n',
    'pkg/stock/shelf.go':
      'func (s *Shelf) Take() error {\n\treturn errors.New("nothing is left on shelf " + s.id)\n}\n',
    'pkg/stock/order.go': '// Nothing is on the left shelf.\nfunc Place() error {\n}\n',
    'shop/mail/send.py': 'def deliver(letter):\n    return post(letter)\n',
    'shop/mail/queue.py': 'def drain(letters):\n    deliver(letters)\n',
    'lib/cache.rb': '# 清空订单缓存\nclass Sweeper\nend\n',
    'docs/totals.md': 'roundTotal rounds the total. A wrong total is rounded down.\n',
    'node_modules/a/total.js': 'function roundTotal() {} // wrong total\n',
  };
  const codebase = (commits = []) => ({
    files: async () => Object.entries(FILES).map(([path, text]) => ({ path, bytes: text.length, blob: text })),
    text: async (path) => FILES[path],
    log: async () => commits,
  });

  test.each([
    ['`roundTotal` gives a wrong total', '', 'src/cart/total.ts', 'defines `roundTotal`'],
    [
      'Ordering fails',
      'error: nothing is left on shelf 12',
      'pkg/stock/shelf.go',
      'has the quoted `nothing is left on`',
    ],
    [
      'Crash',
      'Traceback (most recent call last):\n  File "C:\\app\\shop\\mail\\queue.py", line 2\n  File "C:\\app\\shop\\mail\\send.py", line 2',
      'shop/mail/send.py',
      'stack trace',
    ],
    ['Slow', 'See shop.mail.queue.drain', 'shop/mail/queue.py', 'the issue names it'],
    ['Typo', 'https://github.com/acme/shop/blob/main/lib/cache.rb#L1', 'lib/cache.rb', 'the issue names it'],
    ['订单缓存没有清空', '', 'lib/cache.rb', 'lines 1-'],
  ])('%s', async (title, body, path, reason) => {
    const { files } = await findFiles(codebase(), read(title, body));
    expect(files[0]).toEqual({ path, reason: expect.stringContaining(reason) });
    expect(files.map((file) => file.path).join()).not.toMatch(/node_modules|spec/);
  });

  const wrongTotal = read('`roundTotal` gives a wrong total');
  const reasonFor = (wanted, { files }) => files.find(({ path }) => path === wanted).reason;

  test("a likely file's test is a likely test", async () => {
    expect((await findFiles(codebase(), wrongTotal)).tests).toEqual([
      { path: 'src/cart/total.spec.ts', reason: 'is named after `src/cart/total.ts`' },
    ]);
  });

  test('a commit that reads like the issue counts for its files', async () => {
    const commits = [{ id: 'abcdef0123', subject: 'Mend a wrong total', paths: ['src/cart/view.ts'] }];
    expect(reasonFor('src/cart/view.ts', await findFiles(codebase(commits), wrongTotal))).toContain('abcdef01');
  });

  test('a memory counts for the file that it is anchored to', async () => {
    const anchors = [{ path: 'docs/totals.md', memoryId: 'm_1' }];
    expect(reasonFor('docs/totals.md', await findFiles(codebase(), wrongTotal, { anchors }))).toContain('m_1');
  });

  test('an unrelated issue finds nothing', async () => {
    const issue = read('Tulips need watering', 'Nothing is left to drink.');
    expect(await findFiles(codebase(), issue)).toEqual({ files: [], tests: [], unread: 0 });
  });

  test('a commit with a broken time zone does not stop the search', async () => {
    const cwd = await createRepository({ files: FILES });
    const git = (args, input) => execFileSync('git', args.split(' '), { cwd, input, encoding: 'utf8' }).trim();
    const broken = git('cat-file commit HEAD').replace(/ [+-]\d{4}$/gm, ' +051800');
    const code = await Codebase.open(cwd, 'remote', git('hash-object -t commit -w --literally --stdin', broken));
    const { files } = await findFiles(code, read('Totals are wrong', CLEAR)).finally(() => code.close());
    expect(files[0].path).toBe('src/cart/total.ts');
  });

  test('cached digests change nothing', async () => {
    const [issue, digests] = [read('Totals are wrong', CLEAR), new Map()];
    await findFiles(codebase(), read('Another shelf'), { digests });
    expect(await findFiles(codebase(), issue, { digests })).toEqual(await findFiles(codebase(), issue));
  });

  test.each([
    'pub(crate) async fn take_one(&self) {',
    '    public static List<Item> take_one(int count) throws Empty {',
    'static int *take_one(int count)\n{',
    'export const take_one = () => 1;',
    'shelf.take_one = function () {',
    '  def self.take_one',
    '  async take_one(count: number): Promise<void> {',
  ])('%j is a definition', (line) => {
    expect(definedIn(line)).toContain('take_one');
  });

  test('a call is not a definition', () => {
    expect(definedIn('  const item = take_one(1);\n  take_one(2, () => {\n  if (empty) {')).toEqual([]);
  });
});

test("an author's text is rendered only as code, in the task pack and the report", () => {
  const markdown = new MarkdownIt({ html: true, linkify: true });
  const pieces = fc.constantFrom(
    '```',
    '````',
    '~~~',
    '\n',
    '\r',
    ' ',
    '# ',
    '`',
    '<!--',
    '-->',
    '@evil',
    'http://evil.com',
    'password',
  );
  const texts = fc.array(pieces, { maxLength: 20 }).map((some) => some.join(''));
  holds(texts, texts, (title, body) => {
    const issue = read(title, body);
    const opinion = { ambiguity: 'high', risk: 'low', questions: [body], files: [] };
    const assessment = {
      ...verdictOn(issue, [], filesAt(`a${title}`), opinion),
      likelyTests: [],
      searched: { commit: 'abc' },
    };
    const pack = taskPackOf({ ...assessment, issue, instructions: [], memories: [{ id: 'm_1', text: body }] });
    for (const text of [pack, reportOf(assessment)])
      expect(markdown.render(text).replace(/<code[^]*?<\/code>/g, '')).not.toContain('evil');
  });
});

describe('a payload', () => {
  const parse = (payload) => parseInput(issueTriage.payload, payload);

  test('may be a bare issue', () => {
    expect(parse({ title: 'A', body: null })).toEqual(parse({ issue: { title: 'A' } }));
  });

  test('is refused if the issue has no words', () => {
    for (const useless of [{}, { issue: { number: 1 } }, { title: ' ' }])
      expect(() => parse(useless)).toThrow('--issue NUMBER');
  });
});
