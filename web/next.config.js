import { resolve } from 'node:path';

export default {
  output: 'export',
  basePath: '/app',
  trailingSlash: true,
  // `npm run typecheck` checks the types, so the build need not.
  typescript: { ignoreBuildErrors: true },
  turbopack: { root: resolve(import.meta.dirname, '..') },
  experimental: { cpus: 1 },
};
