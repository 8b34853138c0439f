import { resolve } from 'node:path';

export default {
  output: 'export',
  basePath: '/app',
  trailingSlash: true,
  // `npm run typecheck` does that.
  typescript: { ignoreBuildErrors: true },
  turbopack: { root: resolve(import.meta.dirname, '..') },
  experimental: { cpus: 1 },
};
