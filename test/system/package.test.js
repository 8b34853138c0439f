import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { copyEmptyStore } from '../support/empty-store.js';
import { doesTheMainJob } from '../support/main-job.js';
import { ROOT, scratchFolder } from '../support/processes.js';

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

// The slow tier builds from a bare clone, and packs and installs with npm.
test("the package's files do the main job with only the declared dependencies beside them", async () => {
  const { files, bin, dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json')));
  const folder = scratchFolder('package');
  // The files are copied, since `npm pack` before npm 11 runs the build, which would remove `dist` under other tests.
  for (const path of ['package.json', ...globSync(files, { cwd: ROOT, dot: true })])
    cpSync(join(ROOT, path), join(folder, path));
  for (const name of Object.keys(dependencies))
    link(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  for (const [name, path] of Object.entries(bin)) {
    chmodSync(join(folder, path), 0o755);
    link(join(folder, path), join(folder, 'bin', name));
  }
  const home = scratchFolder('home');
  copyEmptyStore(home);
  await doesTheMainJob(join(folder, 'bin/memory'), home);
});
