import { scratchFolder } from '../support/processes.js';
import { cliWith } from '../support/shell.js';

test('the runner does not start with a credential in its environment', async () => {
  const memory = cliWith({ MEMORY_HOME: scratchFolder() });
  expect((await memory(['serve', '--service', 'runner'], { env: { NATS_URL: 'nats://x' } })).stderr).toContain(
    'Unset NATS_URL',
  );
});

test('the runner does not start beside another service', async () => {
  const memory = cliWith({ MEMORY_HOME: scratchFolder() });
  expect((await memory(['serve', '--service', 'runner,loops'])).stderr).toContain('Serve it alone');
});
