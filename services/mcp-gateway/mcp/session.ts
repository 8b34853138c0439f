import type { Output, ProjectOperationName, PublicOperationName, RawInput } from '#contracts';

/** Calls an operation as the MCP caller, in the named project or else the session's. */
export type Call = <Name extends ProjectOperationName & PublicOperationName>(
  name: Name,
  input: RawInput<Name>,
  project?: string,
) => Promise<Output<Name>>;
