import { chmodSync, cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import picomatch from 'picomatch';
import { mustRun, ROOT, scratchFolder } from './processes.js';

const INSTALL = 'npm ci --include=dev --ignore-scripts';
/** The Dockerfile names these paths. Each stage keeps them under a folder of its own. */
const OWN_PATHS = /(?<=^|[\s=])\/(?:app|data|usr\/local\/bin)\b/g;

/**
 * Follows a Dockerfile without an engine: a stage is a folder, and RUN is a process of this machine, which stands in for
 * the base image and its packages. `before` is called with each command and its folder.
 */
export async function buildImage(context, { env: outside, before }) {
  const lines = (name) =>
    readFileSync(join(context, name), 'utf8')
      .split('\n')
      .filter((line) => /^[^#]/.test(line));
  const isIgnored = picomatch(lines('.dockerignore'), { dot: true });
  const stages = {};
  let stage;
  const steps = {
    FROM(text) {
      const root = scratchFolder('stage');
      chmodSync(root, 0o755);
      mkdirSync(join(root, 'usr/local/bin'), { recursive: true });
      stage = stages[text.split(' AS ')[1]] = {
        root,
        env: {},
        within: (given) => given.replace(OWN_PATHS, (path) => root + path),
      };
    },
    WORKDIR: (path) => mkdirSync((stage.cwd = stage.within(path))),
    ENV: (text) =>
      Object.assign(
        stage.env,
        Object.fromEntries(
          stage
            .within(text)
            .split(' ')
            .map((pair) => pair.split('=')),
        ),
      ),
    async COPY(text) {
      const [, from, paths] = /^(?:--from=(\w+) )?(.+)$/.exec(text);
      const sources = paths.split(' ');
      const target = sources.pop();
      for (const source of sources) {
        if (from) await mustRun('cp', ['-al', stages[from].within(source), target], { cwd: stage.cwd });
        else
          cpSync(join(context, source), resolve(stage.cwd, target, source), {
            recursive: true,
            filter: (path) => !isIgnored(relative(context, path) || '/'),
          });
      }
    },
    async RUN(command) {
      if (command.startsWith('apt-get')) return;
      // The same command has installed this checkout's packages, and copying them saves a minute.
      if (command === INSTALL) return mustRun('cp', ['-a', join(ROOT, 'node_modules'), stage.cwd]);
      await before(command, stage.cwd);
      const asAnyone = process.getuid() === 0 ? command : command.replace(/ -[og] \d+/g, '');
      await mustRun('sh', ['-c', stage.within(asAnyone)], { cwd: stage.cwd, env: { ...outside, ...stage.env } });
    },
    USER: (text) => ([stage.uid, stage.gid] = text.split(':').map(Number)),
    ENTRYPOINT: (text) => (stage.program = join(stage.root, 'usr/local/bin', ...JSON.parse(text))),
    EXPOSE() {},
    CMD() {},
  };
  for (const [, name, text] of lines('Dockerfile').map((line) => /^(\w+) (.+)$/.exec(line))) await steps[name](text);
  return stage;
}
