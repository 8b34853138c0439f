import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { at, blockAt, shortLine, code, codes, entriesOf, keysOf, textsOf, type RepositoryFile } from './fact.ts';
import { composer, justfile, makefile, taskfile, tox, type Command, type Manifest } from './task-runners.ts';

/** npm runs a script such as `postinstall` by itself, so nobody needs to be told of it. */
const NPM_HOOK = /^(?:(?:pre|post)?(?:install|publish|pack|version)|prepare|prepublishOnly)$/;
/** Captures the name in `tasks.register("smoke")` or `task smoke`. */
const GRADLE_TASK = /^(?:tasks\.register(?:<\w+>)?\(['"]|task )([\w-]+)/gm;
/** Captures the version in `jvmToolchain(21)` or `JavaVersion.VERSION_1_8`. */
const GRADLE_JAVA_VERSION = /(?:JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_)([\d_]+)/;
/** Captures the version in `<java.version>21</java.version>`. */
const MAVEN_JAVA_VERSION = /<(?:java\.version|maven\.compiler\.(?:release|source))>([\d.]+)</;

const hasBeside = ({ path, paths }: RepositoryFile, name: string): boolean =>
  paths.has(posix.join(posix.dirname(path), name));
const trait = (lead: string, value: unknown): string[] =>
  textsOf(value).length > 0 ? [`${lead} ${codes(textsOf(value).slice(0, 20))}`] : [];
const purposeOf = (value: unknown): string[] => textsOf(value).flatMap((text) => shortLine(text) || []);
const plain = (...runs: string[]): Command[] => runs.map((run) => ({ run }));

function npm(file: RepositoryFile): Manifest {
  const json: unknown = JSON.parse(file.text);
  const locks = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun', 'bun.lockb': 'bun' };
  const tool =
    /^(?:npm|pnpm|yarn|bun)\b/.exec(textsOf(at(json, 'packageManager'))[0] ?? '')?.[0] ??
    Object.entries(locks).find(([lock]) => hasBeside(file, lock))?.[1] ??
    'npm';
  const scripts = new Map(entriesOf(at(json, 'scripts')));
  const commands = [...scripts].flatMap(([name, does]) => {
    const isHook = NPM_HOOK.test(name) || scripts.has(/^(?:pre|post)(.+)/.exec(name)?.[1] ?? '\0');
    const run = tool === 'npm' && /^(?:test|start)$/.test(name) ? `npm ${name}` : `${tool} run ${name}`;
    return typeof does === 'string' && !isHook && !does.includes('no test specified') ? { run, does: code(does) } : [];
  });
  const install = tool === 'npm' && hasBeside(file, 'package-lock.json') ? 'npm ci' : `${tool} install`;
  const [bin, workspaces] = [at(json, 'bin'), at(json, 'workspaces')];
  return {
    commands: commands.length > 0 ? [...plain(install), ...commands] : [],
    commandsAt: blockAt(file, /"scripts"\s*:/),
    traits: [
      ...trait('It is the JavaScript package', at(json, 'name')),
      ...purposeOf(at(json, 'description')),
      ...trait('It needs Node', at(json, 'engines', 'node')),
      ...(at(json, 'type') === 'module' ? ['Its files are ES modules'] : []),
      ...trait('Its entry point is', at(json, 'main')),
      ...trait('It installs the programs', typeof bin === 'string' ? bin : keysOf(bin)),
      ...trait('Its workspaces are', at(workspaces, 'packages') ?? workspaces),
    ],
    traitsAt: [/"name"\s*:/, /"engines"\s*:/, /"workspaces"\s*:/].flatMap((start) => blockAt(file, start)),
  };
}

function python(file: RepositoryFile): Manifest {
  const toml = parseToml(file.text);
  const tool = ['uv', 'poetry', 'pdm'].find((name) => hasBeside(file, `${name}.lock`) || at(toml, 'tool', name));
  const usual = {
    pytest: 'pytest',
    ruff: 'ruff check .',
    black: 'black .',
    mypy: 'mypy',
    pyright: 'pyright',
    tox: 'tox',
  };
  const configured = Object.entries(usual).filter(([name]) => at(toml, 'tool', name));
  const field = (name: string): unknown => at(toml, 'project', name) ?? at(toml, 'tool', 'poetry', name);
  const tasks = [
    ...keysOf(at(toml, 'tool', 'poe', 'tasks')).map((name) => `poe ${name}`),
    ...keysOf(at(toml, 'tool', 'pdm', 'scripts')),
  ];
  return {
    commands: plain(
      ...(tool ? [tool === 'uv' ? 'uv sync' : `${tool} install`] : field('name') ? ['pip install -e .'] : []),
      ...[...configured.map(([, run]) => run), ...tasks].map((run) => (tool ? `${tool} run ${run}` : run)),
    ),
    commandsAt: configured.flatMap(([name]) => headerAt(file, new RegExp(`^\\[tool\\.${name}\\b`))),
    traits: [
      ...trait('It is the Python package', field('name')),
      ...purposeOf(field('description')),
      ...trait('It needs Python', field('requires-python') ?? at(field('dependencies'), 'python')),
      ...trait(
        'It installs the programs',
        entriesOf(field('scripts')).flatMap(([name, to]) => textsOf(to).map((to) => `${name} = ${to}`)),
      ),
      ...trait('Its workspaces are', at(toml, 'tool', 'uv', 'workspace', 'members')),
    ],
    traitsAt: [/^name\s*=/, /^requires-python\s*=/].flatMap((start) => blockAt(file, start)),
  };
}

/**
 * Anchors to a block's first line only, since a tool's settings change far more often than the choice of the tool does.
 */
const headerAt = (file: RepositoryFile, start: RegExp): ReturnType<typeof blockAt> =>
  blockAt(file, start).map((place) => ({ ...place, endLine: place.startLine }));

function go(file: RepositoryFile): Manifest {
  const name = /^module[ \t]+(\S+)/m.exec(file.text)?.[1];
  if (!name) throw new Error('it has no "module" line');
  const hasLinter = ['yml', 'yaml', 'toml'].some((ending) => hasBeside(file, `.golangci.${ending}`));
  return {
    commands: plain('go build ./...', 'go test ./...', hasLinter ? 'golangci-lint run' : 'go vet ./...'),
    commandsAt: blockAt(file, /^module\s/),
    traits: [...trait('It is the Go module', name), ...trait('It needs Go', /^go[ \t]+(\S+)/m.exec(file.text)?.[1])],
    traitsAt: [/^module\s/, /^go\s/].flatMap((start) => blockAt(file, start)),
  };
}

function rust(file: RepositoryFile): Manifest {
  const toml = parseToml(file.text);
  const all = at(toml, 'workspace') ? ' --workspace' : '';
  const field = (name: string): unknown =>
    textsOf(at(toml, 'package', name))[0] ?? at(toml, 'workspace', 'package', name);
  return {
    commands: plain(`cargo build${all}`, `cargo test${all}`, `cargo clippy${all}`, 'cargo fmt --all'),
    commandsAt: headerAt(file, /^\[(?:workspace|package)\]/),
    traits: [
      ...trait('It is the Rust crate', field('name')),
      ...purposeOf(field('description')),
      ...trait('Its edition of Rust is', field('edition')),
      ...trait('It needs Rust', field('rust-version')),
      ...trait('Its workspace holds', at(toml, 'workspace', 'members')),
    ],
    traitsAt: [/^name\s*=/, /^edition\s*=/, /^rust-version\s*=/, /^members\s*=/].flatMap((start) =>
      blockAt(file, start),
    ),
  };
}

const captured = (text: string, pattern: RegExp): string[] =>
  Array.from(text.matchAll(pattern), ([, value = '']) => value);

function maven(file: RepositoryFile): Manifest {
  if (!file.text.includes('</project>')) throw new Error('it has no closing </project> tag');
  const text = file.text.replace(/<!--[^]*?(?:-->|$)/g, '');
  const tool = hasBeside(file, 'mvnw') ? './mvnw' : 'mvn';
  return {
    commands: plain(
      `${tool} test`,
      `${tool} verify`,
      ...(text.includes('spotless-maven-plugin') ? [`${tool} spotless:apply`] : []),
    ),
    commandsAt: headerAt(file, /<project\b/),
    traits: [
      ...trait(
        'It is the Maven project',
        /<artifactId>([^<]+)</.exec(text.replace(/<parent>[^]*?(?:<\/parent>|$)/, ''))?.[1],
      ),
      ...trait('It needs Java', MAVEN_JAVA_VERSION.exec(text)?.[1]),
      ...trait('Its modules are', captured(text, /<module>([^<]+)</g)),
    ],
    traitsAt: [MAVEN_JAVA_VERSION, /<modules>/].flatMap((start) => blockAt(file, start)),
  };
}

function gradle(file: RepositoryFile): Manifest {
  const tool = hasBeside(file, 'gradlew') ? './gradlew' : 'gradle';
  const tasks = captured(file.text, GRADLE_TASK);
  return {
    commands: plain(...[...new Set(['build', 'test', ...tasks])].map((task) => `${tool} ${task}`)),
    commandsAt: headerAt(file, /^(?:plugins|apply)\b/),
    traits: trait('It is built with Gradle, for Java', GRADLE_JAVA_VERSION.exec(file.text)?.[1]?.replace('_', '.')),
    traitsAt: blockAt(file, GRADLE_JAVA_VERSION),
  };
}

/** The reader for each manifest, by its file's name in lower case. A reader throws if the file's syntax is broken. */
export const MANIFESTS = new Map<string, (file: RepositoryFile) => Manifest>(
  Object.entries({
    'package.json': npm,
    'pyproject.toml': python,
    'go.mod': go,
    'cargo.toml': rust,
    'pom.xml': maven,
    'build.gradle': gradle,
    'build.gradle.kts': gradle,
    'composer.json': composer,
    'tox.ini': tox,
    makefile,
    gnumakefile: makefile,
    justfile,
    'taskfile.yml': taskfile,
    'taskfile.yaml': taskfile,
  }),
);
