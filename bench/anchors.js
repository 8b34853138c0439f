// Replays a repository's history, and compares what anchors say with git's own diffs. See docs/benchmarks.md.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { parseArgs } from 'node:util';
import { importSource } from './source.js';

const REGION_LINES = [1, 2, 3, 5, 8, 13, 21, 34];
const FILES_PER_STEP = 20;
const DRAWS_PER_FILE = 4;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    commits: { type: 'string', default: '500' },
    span: { type: 'string', default: '1' },
    'no-history': { type: 'boolean' },
    mistakes: { type: 'boolean' },
  },
});
const [repository] = positionals;
const [commitCount, span] = [Number(values.commits), Number(values.span)];
if (!repository || !(commitCount >= 1 && span >= 1)) {
  console.error('Usage: npm run bench:anchors -- REPOSITORY [--commits 500] [--span 1] [--no-history] [--mistakes]');
  process.exit(2);
}

const { anchorOf, Checkout, fingerprintAt, locate } = await importSource('checkout/anchors', [
  'anchor',
  'locate',
  'trees',
]);

const git = (...args) => execFileSync('git', args, { cwd: repository, encoding: 'utf8', maxBuffer: 2 ** 30 });
/** Returns a number below `limit` that depends on nothing but the key, so that each run draws the same regions. */
const draw = (limit, ...key) => createHash('sha256').update(key.join()).digest().readUInt32BE() % limit;

/** Returns the files that were edited, renamed or deleted between two commits. */
function changedFiles(from, to) {
  const fields = git('diff', '--raw', '-z', '--no-abbrev', '-M', '--diff-filter=MRD', from, to).split('\0');
  const files = [];
  while (fields.length > 1) {
    const [mode, , oldBlob, newBlob, status] = fields.shift().split(' ');
    const path = fields.shift();
    const newPath = status.startsWith('R') ? fields.shift() : status === 'D' ? null : path;
    if (mode.startsWith(':100')) files.push({ path, newPath, oldBlob, newBlob });
  }
  return files;
}

/** Returns git's hunks, ignoring white space. A hunk that removes no line inserts after line `start`. */
function hunksOf({ oldBlob, newBlob }) {
  const diff = git('diff', '--no-ext-diff', '--no-color', '-U0', '-w', oldBlob, newBlob);
  return diff
    .split(/^(?=@@ )/m)
    .slice(1)
    .map((hunk) => {
      const [start, removed = 1, , added = 1] = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/.exec(hunk).slice(1);
      return { start: Number(start), removed: Number(removed), added: Number(added), adds: /^\+.*\S/m.test(hunk) };
    });
}

function isEdited({ startLine, endLine }, hunks, lines) {
  return hunks.some(({ start, removed, adds }) => {
    const lost = lines.slice(Math.max(start, startLine) - 1, Math.min(start + removed - 1, endLine));
    const liesWithin = removed === 0 ? start >= startLine && start < endLine : lost.length > 0;
    return liesWithin && (adds || lost.some((line) => line.trim()));
  });
}

/** Draws half of the regions anywhere in the file, and half at or next to a hunk, where mistakes are likeliest. */
function regionsOf(lines, hunks, key) {
  const regions = new Map();
  for (let index = 0; index < DRAWS_PER_FILE * 2; index++) {
    const size = REGION_LINES[draw(REGION_LINES.length, key, index, 'size')];
    const hunk = index % 2 && hunks[draw(hunks.length || 1, key, index, 'hunk')];
    const first = hunk
      ? hunk.start - size + draw(size + hunk.removed + 2, key, index)
      : 1 + draw(lines.length, key, index);
    let [startLine, endLine] = [Math.max(1, first), Math.min(lines.length, first + size - 1)];
    while (startLine <= endLine && !lines[startLine - 1].trim()) startLine++;
    while (startLine <= endLine && !lines[endLine - 1].trim()) endLine--;
    if (startLine <= endLine) regions.set(`${startLine}-${endLine}`, { startLine, endLine });
  }
  return [...regions.values()];
}

/** Tells whether a region's text still occurs in these files as often as it did, because git reports a move as an edit. */
function survives(text, from, to, paths) {
  const squeezed = (some) => some.replace(/\s/g, '');
  const countIn = (commit) =>
    [...new Set(paths)]
      .filter((path) => git('--literal-pathspecs', 'ls-tree', commit, '--', path).startsWith('100'))
      .reduce((sum, path) => sum + squeezed(git('show', `${commit}:${path}`)).split(squeezed(text)).length - 1, 0);
  return countIn(to) >= countIn(from);
}

const commits = git('rev-list', '--first-parent', `--max-count=${commitCount + span}`, 'HEAD')
  .trim()
  .split('\n')
  .reverse();
const counts = {
  edited: 0,
  editedFlagged: 0,
  editedSurviving: 0,
  untouched: 0,
  untouchedFlagged: 0,
  untouchedPlaced: 0,
};
const checkout = new Checkout(repository, true);
let locatingMs = 0;
for (let step = 0; step + span < commits.length; step++) {
  if (step % 100 === 0) console.error(`Replaying: ${step} of ${commits.length - span} commits`);
  const [before, after] = [await checkout.at(commits[step]), await checkout.at(commits[step + span])];
  const files = changedFiles(before.commit, after.commit)
    .map((file) => ({ ...file, order: draw(2 ** 30, before.commit, file.path) }))
    .sort((a, b) => a.order - b.order);
  for (const file of files.slice(0, FILES_PER_STEP)) {
    const text = git('cat-file', 'blob', file.oldBlob);
    const lines = text.replace(/\n$/, '').split('\n');
    const hunks = file.newPath ? hunksOf(file) : [];
    for (const region of regionsOf(lines, hunks, before.commit + file.path)) {
      const place = { path: file.path, ...region };
      const fingerprint = await fingerprintAt(before, place);
      if (!fingerprint) continue;
      const started = performance.now();
      const found = await locate(anchorOf({ ...place, fingerprint }), after, values['no-history'] ? null : before);
      locatingMs += performance.now() - started;

      const truth = !file.newPath || isEdited(region, hunks, lines) ? 'edited' : 'untouched';
      const isFlagged = found.state === 'changed' || found.state === 'missing';
      counts[truth]++;
      if (isFlagged) counts[`${truth}Flagged`]++;
      else if (truth === 'edited') {
        const own = lines.slice(region.startLine - 1, region.endLine).join('');
        counts.editedSurviving += Number(survives(own, before.commit, after.commit, [file.path, found.place.path]));
      } else {
        const above = hunks.filter(({ start, removed }) => start + Math.max(removed, 1) <= region.startLine);
        const line = above.reduce((sum, { added, removed }) => sum + added - removed, region.startLine);
        counts.untouchedPlaced += Number(
          found.place.path === file.newPath && Math.abs(found.place.startLine - line) <= 1,
        );
      }
      if (values.mistakes && isFlagged !== (truth === 'edited'))
        console.log(JSON.stringify({ truth, from: before.commit, to: after.commit, ...place, found }));
    }
  }
}
checkout.close();

const share = (part, whole) => `${(part / whole).toFixed(4)} (${part} of ${whole})`;
console.log(`commits ${commits.length - span}, up to ${commits.at(-1).slice(0, 8)}, span ${span}`);
console.log(`edited, flagged ${share(counts.editedFlagged, counts.edited)}`);
console.log(
  `edited and not flagged, only moved ${share(counts.editedSurviving, counts.edited - counts.editedFlagged)}`,
);
console.log(`untouched, flagged ${share(counts.untouchedFlagged, counts.untouched)}`);
console.log(`untouched, found where git has it ${share(counts.untouchedPlaced, counts.untouched)}`);
console.log(`ms a region ${(locatingMs / (counts.edited + counts.untouched)).toFixed(2)}`);
