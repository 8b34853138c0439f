#!/usr/bin/env node
import { hasCode } from '#contracts/errors';
import { runCommand } from './run.ts';

// Whoever reads the output, such as `head`, has seen enough.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
process.exitCode = await runCommand(process.argv.slice(2));
