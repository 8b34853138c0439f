import type { z } from 'zod';
import type { Role } from '../vocabulary.ts';

export type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';

export interface Permission {
  /** The role needed in the route's project. Without one, any valid token may call, and sees only what it may read. */
  role?: Role;
  /** The role needed in every project, for an operation that concerns the whole server. */
  globalRole?: Role;
  personOnly?: boolean;
  /** A dry run changes nothing, so this lesser role will do, and an agent may ask for it. */
  dryRunRole?: Role;
  createsProject?: boolean;
}

/**
 * An operation is declared once. Its route, OpenAPI, bus subject, validation, client method and MCP schema follow from
 * that.
 */
export interface Operation {
  service: 'memory' | 'agents' | 'evals' | 'loops' | 'gateway';
  summary: string;
  /** An operation without a route can be called only by other services. */
  route?: `${Method} /v1/${string}`;
  permission: Permission;
  /** If true, the call gets a longer timeout, since it may take minutes. */
  isSlow?: boolean;
  /** If true, the request may be as large as `LIMITS.logRequestBytes`, and hold bytes that are not UTF-8. */
  carriesLog?: boolean;
  /** This limits the number of JSON values in the input, where the schema sets no bound. */
  maxValues?: number;
  input: z.ZodObject;
  output: z.ZodType;
}

export type OperationTable = Record<string, Operation>;

export const PROJECT_PATH = '/v1/projects/{project}';
