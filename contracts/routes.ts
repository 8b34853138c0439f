import { operationNamed, operations, type OperationName, type PublicOperationName } from './operations/index.ts';
import type { Method } from './operations/operation.ts';

export const routes = Object.fromEntries(
  (Object.keys(operations) as OperationName[]).flatMap((name) => {
    const [method, path] = operationNamed(name).route?.split(' ') ?? [];
    return path ? [[name, { method, path }]] : [];
  }),
) as Record<PublicOperationName, { method: Method; path: string }>;
