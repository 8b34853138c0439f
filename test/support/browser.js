import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { findChromium } from './programs.js';

const require = createRequire(import.meta.url);
const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');

export async function startBrowser() {
  // Outside jest's sandbox, which would wrap each of its modules.
  const { chromium } = process.getBuiltinModule('node:module').createRequire(import.meta.url)('playwright-core');
  return chromium.launch({ executablePath: await findChromium(), args: ['--disable-gpu', '--disable-quic'] });
}

/** Opens a page in a new profile. `complaints` collects its console's errors, such as a blocked script. */
export async function newPage(browser, options) {
  const page = await (
    await browser.newContext({ viewport: { width: 1360, height: 860 }, reducedMotion: 'reduce', ...options })
  ).newPage();
  page.setDefaultTimeout(60_000);
  const complaints = [];
  page.on(
    'console',
    (message) => message.type() === 'error' && complaints.push(`${message.text()} ${message.location().url}`),
  );
  page.on('pageerror', (error) => complaints.push(error.message));
  return Object.assign(page, {
    complaints,
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
    shows: (text) => page.getByText(text).first().waitFor(),
    async settled() {
      await page.locator('h1').waitFor();
      await page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
    },
    async barriers() {
      await page.evaluate(`globalThis.axe ?? (() => { ${AXE} })(); 0`);
      const { violations } = await page.evaluate(`axe.run({ resultTypes: ['violations'], preload: false })`);
      return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
    },
  });
}
