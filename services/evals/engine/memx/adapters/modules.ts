import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, ProblemError } from '#contracts/errors';

/**
 * Imports the first of these modules that exists. They are resolved from the working folder, not from where memx is
 * installed.
 */
export async function importUsersModule(specifiers: string[]): Promise<Record<string, unknown> | undefined> {
  const file = specifiers.map(fileOf).find(Boolean);
  if (!file) return undefined;
  try {
    const exported = (await import(pathToFileURL(file).href)) as { default?: object };
    // Node cannot detect every named export of a CommonJS module, so the default's members are added.
    return { ...exported.default, ...exported };
  } catch (error) {
    throw new ProblemError('invalid_input', `Cannot load ${file}: ${messageOf(error).split('\n')[0]}`);
  }
}

function fileOf(specifier: string): string | undefined {
  try {
    return createRequire(resolve('memx.js')).resolve(specifier);
  } catch {
    return undefined;
  }
}
