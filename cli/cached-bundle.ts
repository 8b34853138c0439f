import { accessSync, constants, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Script } from 'node:vm';
import { writeStateFile } from './write-state-file.ts';

/**
 * Loads a CommonJS bundle from V8's code cache, since parsing it takes a quarter of a hook's time and Node 20 keeps no such
 * cache itself. The cache lies beside the bundle, so only whoever could change the code can change the cache.
 */
export function requireCached(file: string): unknown {
  const source = `(function (require, module, __filename) {${readFileSync(file, 'utf8')}\n})`;
  const cacheFile = `${file}.${process.version}-${process.arch}.cache`;
  const cachedData = attempt(() => readFileSync(cacheFile));
  const script =
    (!cachedData && attempt(() => compileAndSave(source, file, cacheFile))) ||
    new Script(source, { filename: file, cachedData });
  const module = { exports: {} };
  (script.runInThisContext() as (...values: unknown[]) => void)(createRequire(file), module, file);
  return module.exports;
}

function compileAndSave(source: string, filename: string, cacheFile: string): Script {
  accessSync(dirname(cacheFile), constants.W_OK);
  // Without eager compilation, the cache would lack every function that has not run yet.
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  writeStateFile(cacheFile, script.createCachedData(), 0o644);
  return script;
}

/** Cache errors are ignored, as in a read-only installation, since the command is only slower without a cache. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
