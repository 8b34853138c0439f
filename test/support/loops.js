import { eventually } from './processes.js';

export const CONFLICT = ['Run vacuum on replicas', 'Never run vacuum on replicas'];
export const DUPLICATE = [
  'Deploys go out every Tuesday from the release branch',
  'Deploys go out from the release branch every Tuesday',
];

/** Adds a conflict and a duplicate in one bulk load, because the pair finder files no proposal for a bulk load. */
export async function withUntidyMemories(project) {
  const fillers = Array.from({ length: 17 }, (_, index) => `Filler ${index.toString(36).repeat(9)}`);
  const ids = (await project.addAll([...CONFLICT, ...DUPLICATE, ...fillers])).map(({ id }) => id);
  return { conflict: ids.slice(0, 2), duplicate: ids.slice(2, 4) };
}

export function loopOf(project, name = 'memory_hygiene') {
  const post = (path, body) => project.post(`/loops/${name}/${path}`, body ?? {});
  return {
    post,
    enable: (options) => post('enable', { explicitUserApproval: true, ...options }),
    run: (options) => post('runs', { wait: true, ...options }),
    runs: async () => (await project.get(`/loop-runs?loopId=${name}`)).runs,
    settings: async (query = '') => (await project.get(`/loops/${name}${query}`)).settings,
  };
}

export function untilStatus(api, id, ...statuses) {
  return eventually(async () => {
    const run = await api.get(`/v1/loops/runs/${id}`);
    if (run.finishedAt && !statuses.includes(run.status)) throw new Error(`It ended as ${run.status}: ${run.error}`);
    return statuses.includes(run.status) && run;
  });
}

/** Picks one loop's decision from the result of routing an event. */
export const decisionOf = ({ decisions }, loopId) => decisions.find((decision) => decision.loopId === loopId);

/** Waits for a trigger to start a run of the loop, and for the newest such run to reach one of the statuses. */
export async function routedRun(api, loop, ...statuses) {
  const [{ id }] = await eventually(async () => {
    const routed = (await loop.runs()).filter(({ triggerType }) => triggerType !== 'manual');
    return routed.length > 0 && routed;
  });
  return untilStatus(api, id, ...(statuses.length > 0 ? statuses : ['succeeded']));
}
