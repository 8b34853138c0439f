import { existsSync } from 'node:fs';
import { ProblemError } from '#contracts/errors';
import { cachePathOf, DATASET_NAMES, DATASETS, findDataset, urlOf } from '#engine/memx/datasets/catalogue';
import { pullDataset } from '#engine/memx/datasets/download';
import { clearProgress } from '../render/notes.ts';
import { table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { terminalReporter } from './reporter.ts';

export function listDatasets(session: Session): void {
  const datasets = DATASETS.map((dataset) => {
    const { name, description, size, licence } = dataset;
    const path = cachePathOf(dataset);
    return { name, description, size, licence, url: urlOf(dataset), path, cached: existsSync(path) };
  });
  session.print({ datasets }, () =>
    table(
      ['Name', 'Size', 'State', 'Licence', 'Holds'],
      datasets.map(({ name, size, cached, licence, description }) => [
        name,
        size,
        cached ? 'downloaded' : 'not downloaded',
        licence,
        description,
      ]),
    ),
  );
}

export async function pull(session: Session, name: string, force = false): Promise<void> {
  const dataset = findDataset(name);
  if (!dataset) throw new ProblemError('not_found', `There is no data set "${name}". Choose from: ${DATASET_NAMES}.`);
  const { path, downloaded } = await pullDataset(dataset, terminalReporter(), force);
  clearProgress();
  session.print({ name: dataset.name, path, downloaded }, () =>
    downloaded
      ? `Downloaded ${dataset.name} (${dataset.licence}) to ${path}.`
      : `${dataset.name} is already at ${path}. Add --force to download it again.`,
  );
}
