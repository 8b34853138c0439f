export const percentile = (times, share) => times.toSorted((a, b) => a - b)[Math.floor(times.length * share)];

export async function millisecondsOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export async function timeEach(items, work) {
  const times = [];
  for (const item of items) times.push(await millisecondsOf(() => work(item)));
  return times;
}

/** The CLI runs in this environment. Extra certificates slow the start of any Node process, and would flatter a comparison with it. */
export function environmentFor({ stores, url, token, home }) {
  return { ...(stores && { MEMORY_URL: url, MEMORY_TOKEN: token }), MEMORY_HOME: home, NODE_EXTRA_CA_CERTS: undefined };
}
