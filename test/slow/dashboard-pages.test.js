import { apiOf, describeIn, NOTES, uniqueName } from '../support/api.js';
import { newPage, startBrowser } from '../support/browser.js';
import { deploy, IN_TWO } from '../support/deployment.js';
import { comparisonOf, runOf } from '../support/evals.js';
import { startGitHub } from '../support/github.js';
import { CONFLICT, loopOf, untilStatus } from '../support/loops.js';
import { browse, startOAuthService } from '../support/oauth-service.js';
import { eventually } from '../support/processes.js';
import { cliFor } from '../support/shell.js';
import { edit, entriesOf, finishSession, reply } from '../support/transcripts.js';

const MARKUP = '<img src=x onerror=alert(1)> **stays** text';

// These tests have a deployment of their own, since the kill switch stops every project's loops.
describeIn('cluster', 'the dashboard', () => {
  let deployment, browser, github, wiki, api, project, page, addressAfterSignIn;
  const open = async (path, on = page) => {
    await on.goto(`${deployment.url}/app/${path}${path.includes('?') ? '&' : '?'}project=${project.slug}`);
    await on.settled();
  };
  const propose = (text) =>
    project.post('/proposals', { action: { type: 'add', memory: { text } }, reason: 'It came up twice' });

  beforeAll(async () => {
    wiki = await startOAuthService();
    const bundle = JSON.stringify({ wiki: { url: wiki.url } });
    [deployment, browser, github] = await Promise.all([
      deploy('cluster', { MEMORY_EMBEDDING_MODEL: 'off', MEMORY_WORKSPACE_SERVICES: bundle }, IN_TWO),
      startBrowser(),
      startGitHub(),
    ]);
    api = apiOf(deployment);
    project = api.project();
    await project.addAll(NOTES);
    page = await newPage(browser);
    const { url } = await cliFor(deployment, { MEMORY_PROJECT: project.slug }).json(['open']);
    await page.goto(url);
    await page.shows('Active memories');
    addressAfterSignIn = page.url();
  }, 600_000);
  afterEach(() => expect(page.complaints.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), deployment?.remove(), github?.stop(), wiki?.stop()]));

  test('takes the code out of the address after signing in by the link of `memory open`', () => {
    expect(addressAfterSignIn).not.toContain('code=');
  });

  test("keeps the session's cookie from the page's scripts", async () => {
    expect(await page.evaluate('document.cookie')).toBe('');
  });

  describe('with a memory that is searched for, edited, deleted and restored', () => {
    const seen = {};

    beforeAll(async () => {
      await page.keyboard.press('2');
      await page.shows('Rotate the signing');
      await page.keyboard.press('/');
      await page.keyboard.type('invoices');
      await page.keyboard.press('Enter');
      await page.getByText('Rotate the signing').waitFor({ state: 'detached' });
      seen.searchAddress = page.url();
      await page.getByRole('link', { name: /Invoices are rendered/ }).click();
      await page.press('Edit');
      await page.getByLabel('Text').fill(`Invoices are rendered to HTML ${MARKUP}`);
      seen.formBarriers = await page.barriers();
      await page.press('Save');
      await page.locator('del', { hasText: 'PDF' }).waitFor();
      seen.images = await page.locator('main img').count();
      seen.savedText = (await project.texts('invoices'))[0];
      await page.press('Delete');
      await page.press('Restore');
      await page.shows('Version 4: restored');
      seen.historyBarriers = await page.barriers();
    });

    test('keeps a search by keyboard in the address', () => {
      expect(seen.searchAddress).toContain('q=invoices');
    });

    test('saves markup as plain text', () => {
      expect(seen.images).toBe(0);
      expect(seen.savedText).toBe(`Invoices are rendered to HTML ${MARKUP}`);
    });

    test('has no accessibility barrier in the form or the history', () => {
      expect(seen.formBarriers).toEqual([]);
      expect(seen.historyBarriers).toEqual([]);
    });
  });

  test('lets a person mark a told memory wrong and take the mark back', async () => {
    const { id } = await project.add('Staging is reset each Sunday');
    const memories = [{ id, characters: 80 }];
    await project.post('/tellings', { telling: { id, agentSessionId: 's', via: 'read', characters: 150, memories } });
    await open('usage/');
    await page
      .getByRole('region', { name: 'Most told' })
      .getByRole('link', { name: /Staging is reset/ })
      .click();
    await page.shows('1 time');
    await page.press('Wrong');
    await page.getByLabel('Why').fill(MARKUP);
    await page.press('Mark wrong');
    await page.shows('This memory was marked wrong by owner');
    expect((await project.get('/usage')).markedWrong.memories).toMatchObject([{ id }]);
    await page.press('Take back “wrong”');
    await page.getByText('This memory was marked').waitFor({ state: 'detached' });
  });

  test('says that a secret was redacted from what a form saved', async () => {
    await open('memories/');
    await page.press('Add memory');
    await page.getByLabel('Text').fill('Staging runs with DB_PASSWORD=Tr0ub4dor');
    await page.press('Add');
    await page.shows('Redacted 1 secret from what you saved.');
    expect(await page.barriers()).toEqual([]);
    await page.press('Dismiss');
    await page.getByText('Redacted 1 secret').waitFor({ state: 'detached' });
  });

  test('a session note is edited and shared from the inbox', async () => {
    const own = api.project();
    await finishSession(
      own,
      'rounding',
      entriesOf('Round each invoice line half to even', edit('src/tax.ts'), reply('Done.')),
    );
    await own.indexed();
    await page.goto(`${deployment.url}/app/review/?project=${own.slug}&kind=note`);
    await page.getByRole('link', { name: /Round each invoice line/ }).click();
    await page.shows('Agent: Done.');
    expect(await page.barriers()).toEqual([]);
    await page.press('Edit and share');
    await page.getByLabel('Text').fill('Invoice lines round half to even');
    await page.press('Share it');
    await page.shows('The project now has it');
    expect((await own.get('/memories')).memories).toMatchObject([{ text: 'Invoice lines round half to even' }]);
  });

  describe('on a phone, with a proposal that arrives while the inbox is open', () => {
    const seen = {};

    beforeAll(async () => {
      await page.setViewportSize({ width: 375, height: 700 });
      await open('review/');
      await page.shows('Nothing waits');
      await propose('Refunds need two approvers');
      await page.getByRole('link', { name: /Refunds need two/ }).click({ timeout: 20_000 });
      await page.press('Edit');
      await page.getByLabel('Text').fill('Refunds need three approvers');
      await page.press('Save');
      await page.locator('ins', { hasText: 'three' }).waitFor();
      await page.press('Approve');
      await page.shows('This was approved by owner');
      seen.afterApproval = await project.texts('refunds');
      seen.width = await page.evaluate('document.documentElement.scrollWidth');
      seen.barriers = await page.barriers();
      await page.press('Undo');
      await page.press('Undo it');
      await page.shows('This was undone');
      seen.afterUndo = await project.texts('refunds');
      await page.setViewportSize({ width: 1360, height: 860 });
    });

    test('approves it as edited', () => {
      expect(seen.afterApproval).toEqual(['Refunds need three approvers']);
    });

    test('undoes the approval', () => {
      expect(seen.afterUndo).toEqual([]);
    });

    test('fits the screen', () => {
      expect(seen.width).toBe(375);
    });

    test('has no accessibility barrier', () => {
      expect(seen.barriers).toEqual([]);
    });
  });

  describe('with a proposal that is edited while its card is open', () => {
    const seen = {};

    beforeAll(async () => {
      const { id } = await propose('Exports run nightly');
      await open(`review/?item=${id}`);
      await page.locator('ins', { hasText: 'nightly' }).waitFor();
      const editor = (await api.issue({ person: 'editor', globalRole: 'writer' })).project(project.slug);
      const memory = { text: 'Exports run nightly', summary: 'Skip the backups', importance: 5 };
      await editor.patch(`/proposals/${id}`, { action: { type: 'add', memory } });
      await page.shows('edited while you had it open');
      seen.facts = await page.locator('dl.facts').innerText();
      await page.press('Approve');
      await page.shows('so nothing was done');
      seen.complaints = page.complaints.splice(0);
      await page.press('I have read it');
      await page.press('Approve');
      await page.shows('This was approved by owner');
    });

    test('shows every field of the edit', () => {
      expect(seen.facts).toMatch(/Skip the backups\s+importance\s+5/i);
    });

    test('refuses an approval until the edit has been read', () => {
      expect(seen.complaints).toEqual([expect.stringContaining('409')]);
    });
  });

  test("a merge's card shows what the kept memory gains", async () => {
    const [kept, other] = await project.addAll(['Label the crates', { text: 'Boxes get stickers', importance: 5 }]);
    const action = { type: 'merge', keepId: kept.id, mergeIds: [other.id] };
    const { id } = await project.post('/proposals', { action, reason: 'The same' });
    await open(`review/?item=${id}`);
    expect(await page.locator('dl.facts').innerText()).toMatch(/importance\s+3 5/i);
    await project.post(`/proposals/${id}/reject`);
  });

  describe('on the page of automations', () => {
    const seen = {};
    let loop;

    beforeAll(async () => {
      await project.post('/repositories', { url: github.url, token: github.token });
      loop = loopOf(project, 'agent_ready_issue_triage');
      await open('automations/?loop=memory_eval');
      await page.press('Enable');
      await page.getByLabel('Mode').selectOption('draft_output');
      await page.getByRole('dialog').getByRole('button', { name: 'Enable' }).click();
      await page.shows('Mode and schedule');
      await page.press('Run now');
      await page.press('Run');
      await page.shows('Memory evaluation');

      const run = await loopOf(project, 'memory_eval').run({ fetch: { kind: 'issue', number: 1 } });
      await open(`automations/?run=${run.id}`);
      seen.barriers = await page.barriers();
      await page.getByRole('link', { name: 'Review this' }).click();
      await page.getByRole('button', { name: 'Approve' }).waitFor();
      await page.keyboard.press('a');
      await untilStatus(api, run.id, 'succeeded');

      await open('automations/');
      await page.getByRole('switch', { name: 'Kill switch' }).click();
      await page.shows('The kill switch is on');
    });

    test('shows a waiting run with no accessibility barrier', () => {
      expect(seen.barriers).toEqual([]);
    });

    test("approves a run's comment by keyboard", () => {
      expect(github.comments).toHaveLength(1);
    });

    test('turns the kill switch on', async () => {
      expect((await loop.settings()).killSwitch).toBe(true);
    });
  });

  describe('with data on every page', () => {
    const seen = {};
    let pages, barriers;

    beforeAll(async () => {
      await project.addAll(CONFLICT);
      await project.post('/evals/runs', { run: runOf([[true], [false]]) });
      await project.post('/evals/comparisons', { comparison: comparisonOf([[false]], [[true]]) });
      for (const hostname of ['one', 'two'])
        await project.post('/workspaces', {
          repository: 'r',
          hostname,
          worktreePath: '/w',
          branch: 'main',
          task: MARKUP,
          dirtyFiles: ['a.js'],
          dirtyCount: 1,
        });
      const [{ id }] = await eventually(async () => (await project.proposals()).length > 0 && project.proposals());
      pages = [
        '',
        'memories/',
        'query/?q=ledger',
        `review/?item=${id}`,
        'agents/',
        'automations/',
        'evals/',
        'activity/',
        'usage/',
        'usage/?view=told',
        'settings/',
        'settings/?tab=learning',
      ];
      barriers = {};
      for (const [index, path] of pages.entries()) {
        await page.emulateMedia({ colorScheme: index % 2 ? 'light' : 'dark' });
        await open(path);
        barriers[path] = await page.barriers();
      }
      seen.isModeDisabled = await page.getByLabel('Mode').isDisabled();
    });

    test('has no accessibility barrier, in the light or the dark theme', () => {
      expect(barriers).toEqual(Object.fromEntries(pages.map((path) => [path, []])));
    });

    test("does not let a cluster's learning mode be changed", () => {
      expect(seen.isModeDisabled).toBe(true);
    });
  });

  test('connects a workspace service by a link that stays valid while it waits', async () => {
    await open('settings/?tab=services');
    await page.press('Connect');
    const link = page.getByRole('link', { name: 'Give your consent' });
    const consentUrl = await link.getAttribute('href');
    await Promise.all([page.waitForResponse(/workspace-services\/connect/), page.press('Check again')]);
    await page.locator('button[data-loading]').waitFor({ state: 'detached' });
    expect(await link.getAttribute('href')).toBe(consentUrl);
    await browse(consentUrl, 'account');
    await page.reload();
    await page.shows('greet');
    await page.press('Disconnect');
    await page.shows('disconnected');
  });

  test('goes on to a consent only for the person who asked for its link', async () => {
    const linkOf = async (asker) =>
      (await asker.post('/v1/me/workspace-services/connect')).consentUrl.split('/').at(-1);
    const stranger = await api.issue({ person: uniqueName(), globalRole: 'reader' });
    await open(`settings/?tab=services&consent=${await linkOf(stranger)}`);
    await page.getByRole('button', { name: 'Continue as' }).click();
    await page.shows('Somebody else asked for this link');
    page.complaints.splice(0);

    await page.context().addCookies([{ name: 'account', value: 'mine', url: wiki.url.replace('/mcp', '') }]);
    await open(`settings/?tab=services&consent=${await linkOf(api)}`);
    await page.getByRole('button', { name: 'Continue as' }).click();
    await page.getByText('The workspace services are connected').waitFor();
    page.complaints.splice(0);
    await api.delete('/v1/me/workspace-services');
  });

  describe('for a reader who signs in with a token', () => {
    const seen = {};
    let token, id, reader, controls;

    beforeAll(async () => {
      ({ token, id } = (
        await api.issue({ person: uniqueName(), grants: [{ project: project.slug, role: 'reader' }] })
      ).issued);
      const proposal = await propose('Readers do not decide');
      reader = await newPage(browser);
      await open(`review/?item=${proposal.id}`, reader);
      await reader.getByLabel('Token').fill(token);
      await reader.press('Sign in');
      await reader.shows('Deciding this needs the writer role');
      await reader.keyboard.press('a');
      controls = {};
      for (const [key, text] of [
        ['2', 'Rotate the signing'],
        ['6', 'memory_hygiene'],
      ]) {
        await reader.keyboard.press(key);
        await reader.shows(text);
        controls[key] = await reader.locator('main').locator('button, [role=switch]').count();
      }
      seen.proposalStatus = (await project.get(`/proposals/${proposal.id}`)).status;
      seen.complaints = [...reader.complaints];
    });

    test('offers no control that changes anything', () => {
      expect(controls).toEqual({ 2: 0, 6: 0 });
    });

    test('ignores the key that approves a proposal', () => {
      expect(seen.proposalStatus).toBe('pending');
      expect(seen.complaints).toEqual([]);
    });

    test('signs the reader out when the token is revoked', async () => {
      await api.delete(`/v1/tokens/${id}`);
      await reader.keyboard.press('8');
      await reader.shows('This token was revoked');
    });
  });
});
