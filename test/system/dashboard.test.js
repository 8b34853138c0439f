// This is the dashboard's quick check. The slow tier goes through every page.
import { apiOf, NOTES, shared } from '../support/api.js';
import { newPage, startBrowser } from '../support/browser.js';
import { cliFor } from '../support/shell.js';

const server = shared.embedded;
let browser, page;

beforeAll(async () => {
  const project = apiOf(server).project();
  [browser] = await Promise.all([startBrowser(), project.addAll(NOTES)]);
  page = await newPage(browser);
  await page.goto((await cliFor(server, { MEMORY_PROJECT: project.slug }).json(['open'])).url);
  await page.shows('Active memories');
  await page.keyboard.press('2');
  await page.shows('Rotate the signing');
}, 600_000);
afterAll(() => browser?.close());

test("the link of `memory open` leads to the project's memories", async () => {
  expect(await page.getByRole('link', { name: /Invoices are rendered/ }).count()).toBe(1);
});

test('the list of memories has no accessibility barrier', async () => {
  expect(await page.barriers()).toEqual([]);
});

test('the pages load with no error in the console', () => {
  expect(page.complaints).toEqual([]);
});
