// Writes the commands and the settings into the manual, from the code. With --check, it only says what is out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { format, resolveConfig } from 'prettier';

/** The bundle lies in node_modules, so that the packages that it imports are found. */
const BUNDLE = 'node_modules/.cache/reference.mjs';
const contents = `export { SETTING_GROUPS } from './platform/settings.ts';
  export { createProgram } from './cli/program.ts';
  export { createMemx } from './cli/memx/program.ts';
  export { Session } from './cli/session.ts';`;
await build({
  stdin: { contents, resolveDir: '.' },
  bundle: true,
  platform: 'node',
  format: 'esm',
  packages: 'external',
  outfile: BUNDLE,
  external: ['../tui/*'],
});
const { SETTING_GROUPS, createProgram, createMemx, Session } = await import(`../${BUNDLE}`);

const tableOf = (headings, rows) =>
  [headings, headings.map(() => '-'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

function settingsTable(group) {
  const rows = Object.entries(SETTING_GROUPS[group]).map(([name, schema]) => {
    const value = String(schema.safeParse(undefined).data ?? '');
    return [`\`${name}\``, schema.meta().unset ?? (value && `\`${value}\``), schema.description];
  });
  return tableOf(['Variable', 'Default', 'Meaning'], rows);
}

function withSettings(page) {
  const missing = Object.keys(SETTING_GROUPS).find((group) => !page.includes(`<!-- settings: ${group} -->`));
  if (missing) throw new Error(`Give the settings of "${missing}" a place in docs/configuration.md.`);
  return page.replace(/(<!-- settings: (\w+) -->)[^]*?(<!-- end -->)/g, (_, start, group, end) =>
    [start, settingsTable(group), end].join('\n\n'),
  );
}

const COMMON = ['--project', '--user', '--json', '--help'];

function sectionsOf(command, path) {
  const help = command.createHelp();
  const below = help.visibleCommands(command).filter((other) => other.name() !== 'help');
  const options = help
    .visibleOptions(command)
    .filter(({ long }) => !COMMON.includes(long) || (long === '--project' && path[0] === 'memx'));
  const items = [
    ...help.visibleArguments(command).map((argument) => [argument.name(), help.argumentDescription(argument)]),
    ...options.map((option) => [option.flags, help.optionDescription(option)]),
  ];
  const usage = [...path, command.usage().replace('[options]', '').trim()].join(' ').trim();
  const own = [
    `${'#'.repeat(Math.min(path.length + 1, 4))} \`${usage}\``,
    command
      .description()
      .replace(/^./, (letter) => letter.toUpperCase())
      .replace(/\.?$/, '.'),
    items.map(([name, text]) => `- \`${name}\`${text && `: ${text}`}`).join('\n'),
  ];
  return [...own, ...below.flatMap((other) => sectionsOf(other, [...path, other.name()]))];
}

const commands = () =>
  [
    '# Commands',
    '`npm run reference` writes this page from the code. [CLI](cli.md) has the options that all commands share.',
    ...sectionsOf(createProgram(new Session([])), ['memory']),
    ...sectionsOf(createMemx(new Session([])), ['memx']),
  ].join('\n\n');

for (const [filepath, write] of Object.entries({
  'docs/configuration.md': withSettings,
  'docs/commands.md': commands,
})) {
  const before = readFileSync(filepath, 'utf8');
  const after = await format(write(before), { ...(await resolveConfig(filepath)), filepath });
  if (!process.argv.includes('--check')) writeFileSync(filepath, after);
  else if (after !== before) {
    console.error(`${filepath} is out of date. Run "npm run reference".`);
    process.exitCode = 1;
  }
}
