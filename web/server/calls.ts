import { keepPreviousData, useMutation, useQuery, useQueryClient, type QueryClient } from '@tanstack/react-query';
import { useRef } from 'react';
import type { Output, PublicOperationName } from '#contracts';
import type { ClientInput } from '#contracts/client';
import { routes } from '#contracts/routes';
import { useDashboard } from '../shell/dashboard.ts';
import { client } from './client.ts';

/** The project defaults to the one being shown. */
export type CallInput<Name extends PublicOperationName> = Omit<ClientInput<Name>, 'project'> & { project?: string };

interface Options {
  enabled?: boolean;
  /** If true, the call is not repeated on events. Searches use this, since they are logged and may cost tokens. */
  isManual?: boolean;
  /** If true, a list shows its previous page until the next has loaded. */
  keepsPreviousData?: boolean;
}

function call<Name extends PublicOperationName>(
  name: Name,
  input: CallInput<Name>,
  project: string,
): Promise<Output<Name>> {
  const whole = routes[name].path.includes('{project}') ? { ...input, project: input.project ?? project } : input;
  return client[name](whole as ClientInput<Name>);
}

export const refreshAll = (queries: QueryClient): Promise<void> =>
  queries.invalidateQueries({ predicate: ({ meta }) => !meta?.isManual }, { cancelRefetch: false });

export function useCall<Name extends PublicOperationName>(
  name: Name,
  input: CallInput<Name>,
  { enabled, isManual, keepsPreviousData }: Options = {},
) {
  const { project } = useDashboard();
  return useQuery<Output<Name>>({
    queryKey: [name, project, input],
    queryFn: () => call(name, input, project),
    enabled,
    meta: { isManual },
    ...(isManual && { refetchOnWindowFocus: false, refetchInterval: false, gcTime: 0 }),
    ...(keepsPreviousData && { placeholderData: keepPreviousData }),
  });
}

export const askAgain = (queries: QueryClient): Promise<void> =>
  queries.invalidateQueries({ predicate: ({ meta }) => !!meta?.isManual });

/**
 * The change stays pending, and `onDone` waits, until the page has reloaded its data. A double click makes only one
 * change.
 */
export function useChange<Name extends PublicOperationName>(name: Name, onDone?: (output: Output<Name>) => void) {
  const { project } = useDashboard();
  const queries = useQueryClient();
  const underWay = useRef<string>(undefined);
  const change = useMutation<Output<Name>, Error, CallInput<Name>>({
    mutationFn: (input) => call(name, input, project),
    async onSettled(output) {
      await queries.invalidateQueries({ predicate: ({ meta }) => !meta?.isManual });
      underWay.current = undefined;
      if (output !== undefined) onDone?.(output);
    },
  });
  const mutate = (input: CallInput<Name>, options?: { onSuccess: (output: Output<Name>) => void }): void => {
    if (underWay.current === JSON.stringify(input)) return;
    underWay.current = JSON.stringify(input);
    change.mutate(input, options);
  };
  return { ...change, mutate };
}
