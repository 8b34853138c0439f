import { createRequire } from 'node:module';

const Sequencer = createRequire(import.meta.url)('@jest/test-sequencer').default;

/** The first of these install or restart the product. If one started last, it would run on alone for minutes. */
const SLOWEST = [/slow\/shipping/, /slow\/|restarts/, /behaviour\/access/, /system\//, /behaviour\//, /medium\//];

export default class SlowestFirst extends Sequencer {
  sort(tests) {
    const rank = ({ path }) => [...SLOWEST, /./].findIndex((pattern) => pattern.test(path));
    return super.sort(tests).toSorted((a, b) => rank(a) - rank(b));
  }
}
