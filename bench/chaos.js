// Ends and restarts each part of a cluster on loopback, under traffic. See docs/benchmarks.md.
import { runChaos } from '../test/support/chaos.js';
import { onPath } from '../test/support/programs.js';
import { inScratch, report } from './report.js';

console.error(`Starting a cluster with ${onPath('qdrant') ? 'Qdrant' : 'pgvector, since no qdrant is on the PATH'}…`);
const { acknowledged, runs, violations, errors } = await inScratch(() => runChaos({ awayMs: 8000, report }));
for (const line of errors) console.error(`Logged: ${line}`);
for (const violation of violations) console.log(violation);
console.log(`${acknowledged} writes and ${runs} runs were acknowledged; ${violations.length} promises were broken.`);
process.exitCode = Number(violations.length > 0);
