import { resolve } from 'node:path';
import { messageOf, ProblemError } from '#contracts/errors';
import { checkedReply, EntityState, QueryResult, type Adapter } from '../adapter.ts';
import { importUsersModule } from './modules.ts';

const REQUIRED = ['ingest_session', 'query', 'export_state'] as const;
const EXTENSIONS = ['', '.mjs', '.cjs'];

/**
 * Loads the user's own adapter class, and validates its replies. The module is a file, a dotted path to one, or a
 * package.
 */
export async function customAdapter(module: string, className: string): Promise<Adapter> {
  const files = [module, module.replaceAll('.', '/')].flatMap((path) =>
    EXTENSIONS.map((ending) => resolve(path + ending)),
  );
  const exported = await importUsersModule([...files, module]);
  if (!exported)
    throw new ProblemError(
      'not_found',
      `There is no module ${module} here. Give its path, as in ./adapter.js:${className}.`,
    );
  const Class = [exported[className], exported.default].find(
    (value, index) => typeof value === 'function' && (index === 0 || value.name === className),
  );
  if (!Class) {
    const names = Object.keys(exported).join(', ') || 'nothing';
    throw new ProblemError('invalid_input', `${module} exports no class ${className}. It exports: ${names}.`);
  }

  let own: Adapter;
  try {
    own = new (Class as new () => Adapter)();
  } catch (error) {
    throw new ProblemError('invalid_input', `new ${className}() failed: ${messageOf(error)}`);
  }
  const missing = REQUIRED.filter((method) => typeof own[method] !== 'function');
  if (missing.length > 0)
    throw new ProblemError(
      'invalid_input',
      `${className} lacks ${missing.join(', ')}. See docs/memx.md for an example.`,
    );

  return {
    adapter_name: typeof own.adapter_name === 'string' ? own.adapter_name : className,
    ingest_session: async (session) => own.ingest_session(session),
    wait_until_ready: async (...given) => own.wait_until_ready?.(...given),
    query: async (...given) => checkedReply(QueryResult, await own.query(...given), `${className}.query`),
    export_state: async (entityId) =>
      checkedReply(EntityState, await own.export_state(entityId), `${className}.export_state`),
  };
}
