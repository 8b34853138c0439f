import { z } from 'zod';
import { Id, Nothing } from '../schemas/common.ts';
import { Enrollment } from '../schemas/enrollment.ts';
import type { OperationTable } from './operation.ts';

const service = 'gateway';
const PATH = '/v1/me/workspace-services';

export const enrollmentOperations = {
  workspaceServices: {
    service,
    summary: "Whether the caller's person has connected the workspace services, and their tools",
    route: `GET ${PATH}`,
    permission: {},
    input: Nothing,
    output: Enrollment,
  },
  connectWorkspaceServices: {
    service,
    summary: 'Ask for consent to the workspace services, or check again what is pending or connected',
    route: `POST ${PATH}/connect`,
    permission: { personOnly: true },
    input: Nothing,
    output: z.object({
      ...Enrollment.shape,
      consentUrl: z.string().optional().describe('To open in a browser. Given once, by the call that asks'),
    }),
  },
  cancelWorkspaceServices: {
    service,
    summary: 'Cancel the pending request for consent',
    route: `POST ${PATH}/cancel`,
    permission: { personOnly: true },
    input: z.object({ id: Id.optional().describe('Cancel only if this is the one that is pending') }),
    output: Enrollment,
  },
  disconnectWorkspaceServices: {
    service,
    summary: "Erase the caller's credentials for the workspace services, and ask the services to revoke them",
    route: `DELETE ${PATH}`,
    permission: { personOnly: true },
    input: Nothing,
    output: Enrollment,
  },
} as const satisfies OperationTable;
