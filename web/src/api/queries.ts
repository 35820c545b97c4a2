import { QueryClient, useQuery, type UseQueryOptions, type UseQueryResult } from '@tanstack/react-query';
import { call, isPassing } from './client.js';
import type { UsedRoute } from './routes.js';
import { credentials } from './token.js';
import type { ApplicationId, RequestOf, ResponseOf } from './types.js';

// The server may be on this very computer, so the browser's idea of being offline is no guide.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: 'always',
      refetchOnWindowFocus: false,
      retry: (failures, error) => failures < 2 && isPassing(error),
    },
    mutations: { networkMode: 'always' },
  },
});

// What one token could see must not be shown to the next.
credentials.subscribe(() => queryClient.clear());

export function useApi<Name extends UsedRoute>(
  name: Name,
  request: Partial<RequestOf<Name>> = {},
  options: Omit<UseQueryOptions<ResponseOf<Name>>, 'queryKey' | 'queryFn'> = {},
): UseQueryResult<ResponseOf<Name>> {
  return useQuery({ queryKey: [name, request], queryFn: ({ signal }) => call(name, request, { signal }), ...options });
}

/** How a route with `{name}` is told which application is meant. */
export function about({ namespace, name }: ApplicationId): {
  params: { name: string };
  query: { appNamespace: string };
} {
  return { params: { name }, query: { appNamespace: namespace } };
}
