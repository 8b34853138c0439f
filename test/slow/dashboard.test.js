// The dashboard must never show what is out of date, lose what was typed, or leave a person with no next step.
import { apiOf, shared, uniqueName } from '../support/api.js';
import { newPage, startBrowser } from '../support/browser.js';
import { runOf } from '../support/evals.js';
import { agentIn, PATIENT } from '../support/hooks.js';
import { CONFLICT, loopOf } from '../support/loops.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const server = shared.embedded;
const api = apiOf(server);
let browser, page, project;

async function signedIn(token) {
  const own = await newPage(browser, { viewport: { width: 1280, height: 800 } });
  own.setDefaultTimeout(30_000);
  await own.goto(`${server.url}/app/`);
  await own.getByLabel('Token').fill(token);
  await own.press('Sign in');
  await own.getByRole('button', { name: 'Sign out' }).waitFor();
  return own;
}
async function open(path, on = page) {
  await on.goto(`${server.url}/app/${path}${path.includes('?') ? '&' : '?'}project=${project.slug}`);
  await on.settled();
}
const hides = (text) => page.getByText(text).first().waitFor({ state: 'detached' });
const saved = () => page.getByRole('dialog').waitFor({ state: 'detached' });
const read = (id) => project.get(`/memories/${id}`);
const field = (label) => page.getByRole('dialog').getByLabel(label);
const propose = (action) => project.post('/proposals', { action, reason: 'It came up twice' });

beforeAll(async () => {
  browser = await startBrowser();
  page = await signedIn(server.token);
});
beforeEach(() => (project = api.project()).add('The kettle is descaled each month'));
afterAll(() => browser?.close());

async function staleMemory() {
  const code = (call) => `export function tax(cents) {\n  return Math.${call}(cents * rate);\n}\n`;
  const folder = await createRepository({ files: { 'tax.js': code('round') } });
  const memory = cliFor(server, { MEMORY_PROJECT: project.slug }, folder);
  const { id } = await memory.json(['add', '--file', 'tax.js:1-3', 'Tax is roundde to cents']);
  writeFiles(folder, { 'tax.js': code('ceil') });
  await git(folder, 'commit', '-qam', 'Round up');
  await memory.json(['verify']);
  return id;
}

describe('nothing is out of date', () => {
  test.each(['query/', 'memories/'])('asking again on %s gives the new result', async (path) => {
    const { id } = await project.add('Invoices are rendered by the billing worker');
    await open(`${path}?q=invoices+rendered`);
    await page.shows('billing worker');
    await project.delete(`/memories/${id}`);
    await page.getByRole('searchbox').press('Enter');
    await hides('billing worker');
    expect(await page.locator('main').innerText()).not.toContain('billing worker');
  });

  describe('the overview, with a stale memory that an agent was told', () => {
    const seen = {};

    beforeAll(async () => {
      await (project = api.project()).add('The kettle is descaled each month');
      const id = await staleMemory();
      await project.post('/tellings', {
        telling: { id, agentSessionId: 's', via: 'read', characters: 9, memories: [{ id, characters: 9 }] },
      });
      await open('');
      await page.locator('ins', { hasText: 'Math.ceil' }).waitFor();
      seen.firstSection = await page.locator('main section').first().innerText();
      seen.barriers = await page.barriers();
      await page.press('It still holds');
      await hides('Stale memories');
      seen.staleReason = (await read(id)).staleReason;
    });

    test('starts with what was told this week', () => {
      expect(seen.firstSection).toMatch(/told this week\s+1 time, in 1 session[^]*Tax is/);
    });

    test('has no accessibility barrier', () => {
      expect(seen.barriers).toEqual([]);
    });

    test('lets a person say that the memory still holds', () => {
      expect(seen.staleReason).toBeNull();
    });
  });

  test('the overview counts one fresh memory of five as 20%', async () => {
    for (const text of ['a', 'b', 'c', 'd'])
      await project.patch(`/memories/${(await project.add(text)).id}`, { staleReason: 'Old' });
    await open('');
    expect(await page.locator('.figures').innerText()).toMatch(/Fresh\s+20%/);
  });

  test("a collision shows each agent's own lines, even on detached heads", async () => {
    const lines = Array.from({ length: 60 }, (_, index) => `line ${index + 1}\n`).join('');
    const root = await createRepository({ files: { 'a.txt': lines } });
    for (const [name, line] of [
      ['early', 10],
      ['late', 50],
    ]) {
      const folder = scratchFolder(name);
      await git(root, 'worktree', 'add', '-q', '--detach', folder);
      writeFiles(folder, { 'a.txt': lines.replace(`line ${line}\n`, 'changed\n') });
      await agentIn(cliFor(server, { ...PATIENT, MEMORY_PROJECT: project.slug }, folder))('SessionStart');
    }
    await open('agents/?status=all');
    await page.shows('different lines');
    const text = await page.locator('.notice', { hasText: 'The same files' }).innerText();
    for (const pair of [/early[^;\n]*: line 10/, /late[^;\n]*: line 50/]) expect(text).toMatch(pair);
  });

  test('an item that recalls everything but fails three repeats counts as one failed answer', async () => {
    const run = runOf([[false, false, false]]);
    for (const result of run.results) Object.assign(result, { memory_ids: [], scores: { recall_at_k: 1 } });
    await project.post('/evals/runs', { run });
    await open('evals/');
    expect(await page.locator('section', { hasText: 'Failures by stage' }).locator('.tag').allInnerTexts()).toEqual([
      'answer: 1',
    ]);
  });

  test("a query shows a match from the user model at full score in the agent's pack", async () => {
    const word = uniqueName('zanzibar');
    await api.project('@me').add(`I like my ${word} tea strong`);
    await open(`query/?q=${word}+tea`);
    await page.shows('What an agent is given: 1 memory');
    const cells = await page
      .getByRole('region', { name: 'Evidence' })
      .locator('tbody tr')
      .first()
      .locator('td')
      .allInnerTexts();
    expect(cells.slice(-2)).toEqual(['1.00', '1.00']);
  });

  test('the inbox says that an item waits behind its filter', async () => {
    await propose({ type: 'add', memory: { text: 'Waits' } });
    await open('review/?kind=approval');
    await page.shows('1 other item');
  });

  test('the inbox says that it could not be read, instead of looking empty', async () => {
    await propose({ type: 'add', memory: { text: 'Waits' } });
    await page.route('**/proposals?*', (route) => route.abort());
    await open('review/');
    await page.shows('The inbox could not be read');
    await page.unrouteAll();
    expect(await page.getByText('Nothing waits').count()).toBe(0);
  });

  test('a project that is mistyped gets one message', async () => {
    await page.goto(`${server.url}/app/memories/?project=no-such-shop`);
    await page.shows('You have no project named no-such-shop');
    expect(await page.barriers()).toEqual([]);
  });
});

describe('no work is lost', () => {
  async function editing(fields) {
    const { id } = await project.add('Deploy on Tuesdays', fields);
    await open(`memories/?id=${id}`);
    await page.press('Edit');
    return id;
  }

  test("an edit keeps another person's change to a different field", async () => {
    const id = await editing({ tags: ['portland, or'], type: 'decision' });
    await field('Type').fill('');
    await project.patch(`/memories/${id}`, { text: 'Deploy daily' });
    await page.shows('Saved by somebody else meanwhile');
    await page.press('Save');
    await saved();
    expect(await read(id)).toMatchObject({ text: 'Deploy daily', tags: ['portland, or'], type: 'note' });
  });

  test("an edit replaces another's text only when asked to, however often it is saved", async () => {
    const id = await editing();
    await field('Text').fill('Mine');
    await project.patch(`/memories/${id}`, { text: 'Theirs' });
    await page.shows('Saved by somebody else meanwhile');
    for (let tries = 0; tries < 2; tries++)
      await Promise.all([page.waitForResponse((reply) => reply.status() === 409), page.press('Save')]);
    expect((await read(id)).text).toBe('Theirs');
    await field('replace their change').check();
    await page.press('Save');
    await saved();
    expect((await read(id)).text).toBe('Mine');
  });

  test("an edit of a proposal replaces another person's only when asked to", async () => {
    const { id } = await propose({ type: 'add', memory: { text: 'First' } });
    await open(`review/?item=${id}`);
    await page.press('Edit');
    await field('Text').fill('Mine');
    await project.patch(`/proposals/${id}`, { action: { type: 'add', memory: { text: 'Theirs' } } });
    await page.press('Save');
    expect(await page.getByRole('dialog').getByRole('alert').innerText()).not.toMatch(/memory proposals|HTTP/);
    await field('replace their change').check();
    await page.press('Save');
    await saved();
    await page.press('Edit');
    expect(await field('Text').inputValue()).toBe('Mine');
  });

  test('Escape and shortcuts do not discard what was typed in a form', async () => {
    await open('memories/');
    await page.press('Add memory');
    await field('Text').fill('Half a thought');
    await page.keyboard.press('Escape');
    await page.getByRole('button', { name: 'Cancel' }).focus();
    await page.keyboard.press('4');
    expect(await field('Text').inputValue()).toBe('Half a thought');
    expect(page.url()).toContain('memories');
    await page.press('Cancel');
  });

  test('the focus returns to the button that opened a form', async () => {
    await open('memories/');
    await page.press('Add memory');
    await field('Text').fill('Half a thought');
    await page.press('Cancel');
    expect(await page.evaluate('document.activeElement.textContent')).toBe('Add memory');
  });

  test('adding a text that already exists offers to add the new tags to it', async () => {
    await open('memories/');
    await page.press('Add memory');
    await field('Text').fill('The kettle is descaled each month');
    await field('Tags').fill('office');
    await page.press('Add');
    await page.press('Add the new tags to it');
    await saved();
    expect((await project.get('/memories')).memories).toMatchObject([{ tags: ['office'] }]);
  });

  test('correcting a typo leaves the stale mark and its proposal', async () => {
    const id = await staleMemory();
    await open(`memories/?id=${id}`);
    await page.press('Edit');
    await field('Text').fill('Tax is rounded to cents');
    await page.press('Save');
    await saved();
    expect((await read(id)).staleReason).toEqual(expect.any(String));
    expect(await project.proposals()).toMatchObject([{ boundVersions: { [id]: 3 } }]);
  });

  test('a second Enter neither hides a new token nor issues another', async () => {
    const person = uniqueName();
    await open('settings/?tab=members');
    await page.press('Add a member');
    await field('Their name').fill(person);
    await Promise.all([page.keyboard.press('Enter'), page.keyboard.press('Enter')]);
    await page.shows('Copy the token now');
    for (const key of ['Enter', 'Escape']) await page.keyboard.press(key);
    expect(await page.getByText('Copy the token now').count()).toBe(1);
    expect((await api.get('/v1/tokens')).tokens.filter((token) => token.person === person)).toHaveLength(1);
  });
});

describe('access', () => {
  const member = (role, person = uniqueName()) => api.issue({ person, grants: [{ project: project.slug, role }] });

  test('a writer who is added again as a reader can no longer write', async () => {
    const writer = await member('writer');
    await open('settings/?tab=members');
    await page.shows(writer.issued.person);
    await page.press('Add a member');
    await field('Their name').fill(writer.issued.person);
    await field('Role in').selectOption('reader');
    await page.press('Issue a token');
    await page.shows('Copy the token now');
    expect((await writer.project(project.slug).try('POST', '/memories', { text: 'a' })).status).toBe(403);
  });

  test('a member named .. can be removed', async () => {
    await member('reader', '..');
    await open('settings/?tab=members');
    await page.press('Remove ..');
    await page.press('Remove');
    await saved();
    expect((await api.get('/v1/members')).members.map(({ person }) => person)).not.toContain('..');
  });

  test("a project's admin can turn on the review of agents' writes", async () => {
    const admin = await signedIn((await member('admin')).issued.token);
    await open('settings/?tab=project', admin);
    await admin.getByRole('switch').click();
    await eventually(async () => (await project.get('/status')).reviewAgentWrites);
    await admin.context().close();
  });

  test('a person is told if signing out fails', async () => {
    const admin = await signedIn((await member('admin')).issued.token);
    await open('settings/?tab=project', admin);
    await admin.route('**/browser-session', (route) => route.abort());
    await admin.press('Sign out');
    expect(await admin.getByRole('dialog').innerText()).toContain('You are still signed in');
    await admin.context().close();
  });

  test('a link that is pasted into the sign-in page is followed', async () => {
    const visitor = await newPage(browser);
    visitor.setDefaultTimeout(20_000);
    const { url } = await cliFor(server, { MEMORY_PROJECT: project.slug }).json(['open']);
    await visitor.goto(url.replace(/#.*/, ''));
    await visitor.shows('Sign in to Team Memory');
    await visitor.goto(url);
    await visitor.shows('What agents were told');
    expect(visitor.url()).not.toContain('code=');
    await visitor.context().close();
  });
});

describe('there is always a next step', () => {
  test('a contradiction is settled by keeping one', async () => {
    for (const text of CONFLICT) await project.add(text);
    await eventually(async () => (await project.proposals()).length === 1);
    await open('review/');
    await page.getByRole('link', { name: CONFLICT[0] }).click();
    await page.getByRole('button', { name: 'Keep this one' }).first().click();
    await page.shows('This was approved');
    expect((await project.get('/memories?status=superseded')).memories).toHaveLength(1);
  });

  test('a proposal to retire what has changed since can be brought up to date', async () => {
    const { id: memoryId } = await project.add('Old');
    const { id } = await propose({ type: 'deprecate', memoryId });
    await project.patch(`/memories/${memoryId}`, { text: 'Reworded' });
    await open(`review/?item=${id}`);
    await page.press('Propose it for this version');
    await hides('has changed since this was proposed');
    await hides('edited while you had it open');
    await page.press('Approve');
    await page.shows('This was approved');
    expect((await read(memoryId)).status).toBe('deprecated');
  });

  const addRules = () =>
    project.addAll(Array.from({ length: 55 }, (_, index) => ({ text: `Invoice rule ${index}`, tags: [`t${index}`] })));

  test('a search with many results offers to show more', async () => {
    await addRules();
    await open('memories/?q=invoice');
    await page.getByRole('link', { name: 'Show more' }).click();
    await page.locator('tbody tr').nth(54).waitFor();
  });

  test('a deleted memory is found by typing its tag', async () => {
    const added = await addRules();
    await open('memories/?q=invoice');
    await project.delete(`/memories/${added[54].id}`);
    await page.getByLabel('status').selectOption('deleted');
    await page.getByLabel('tag', { exact: true }).fill('t54');
    await page.keyboard.press('Enter');
    await page.waitForURL(/tag=t54/);
    await page.shows('Invoice rule 54');
    expect(await page.locator('tbody tr').count()).toBe(1);
  });

  test('activity that is filtered by a memory names that memory', async () => {
    const { id } = await project.add('Only this one');
    await open(`activity/?memory=${id}&kind=memory&person=owner`);
    expect(await page.locator('tbody a').allInnerTexts()).toEqual(['Only this one']);
  });

  test('a schedule that never comes can be corrected in its form', async () => {
    await open('automations/?loop=memory_hygiene');
    await page.press('Enable');
    const enable = async (cron) => {
      await field('Schedule').fill(cron);
      await page.getByRole('dialog').getByRole('button', { name: 'Enable' }).click();
    };
    await enable('0 0 31 2 *');
    await page.shows('The schedule names a day that never comes.');
    await enable('15 4 1 7 *');
    await page.shows(/-07-01 04:15 UTC/);
    await loopOf(project).post('disable');
  });

  test('a budget takes no negative number of runs', async () => {
    await open('automations/?loop=memory_hygiene');
    await page.press('Budget');
    await field('Runs').fill('-3');
    expect(await field('Runs').evaluate((input) => input.checkValidity())).toBe(false);
  });

  test.each([1280, 375])('long names push nothing off a screen of %i px', async (width) => {
    const long = 'a-very-long-name-'.repeat(8);
    await project.add('Tagged', { tags: [long, `${long}2`], type: long.slice(0, 60) });
    await project.post('/workspaces', {
      repository: 'example.com/a',
      hostname: long,
      worktreePath: `/${long}`,
      branch: long,
      agentSessionId: 's',
    });
    await propose({ type: 'add', memory: { text: 'Waits' } });
    await page.setViewportSize({ width, height: 800 });
    for (const path of ['memories/', 'agents/', '']) {
      await open(path);
      const overflows = await page.evaluate(
        `[document.documentElement, ...document.querySelectorAll('.scrolls, .side nav')].filter((it) => it.scrollWidth > it.clientWidth).length`,
      );
      expect({ path, overflows }).toEqual({ path, overflows: 0 });
    }
    await page.setViewportSize({ width: 1280, height: 800 });
  });
});
