import { ProblemError } from '#contracts/errors';
import type { Adapter } from '../adapter.ts';
import { customAdapter } from './custom.ts';
import { mem0Adapter } from './mem0.ts';
import { SupermemoryAdapter } from './supermemory.ts';

/** The caller supplies the `memory` adapter, since only it knows how to reach this product's server. */
export async function chooseAdapter(name: string, memory: () => Promise<Adapter>): Promise<Adapter> {
  const [, module, className] = /^(.+):([\w$]+)$/.exec(name) ?? [];
  if (module && className) return customAdapter(module, className);
  switch (name.trim().toLowerCase()) {
    case 'memory':
      return memory();
    case 'mem0':
      return mem0Adapter(process.env);
    case 'supermemory':
      return new SupermemoryAdapter(process.env);
    default:
      throw new ProblemError(
        'invalid_input',
        `There is no adapter "${name}". Choose memory, mem0, supermemory or MODULE:CLASS.`,
      );
  }
}
