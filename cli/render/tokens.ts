import type { SessionSummary } from '#contracts';

export const grouped = (count: number): string => count.toLocaleString('en');

export const describeTokens = ({ input, output, cacheRead, cacheWrite }: SessionSummary['tokens']): string =>
  `${grouped(input)} in, ${grouped(output)} out, ${grouped(cacheRead)} from the cache, ${grouped(cacheWrite)} to it`;
