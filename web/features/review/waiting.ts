import { USER_MODEL } from '#contracts/project-reference';
import { useCall } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

const MAX_COUNTED = 100;

/** Says which queues the inbox reads for this project and server. */
export function useQueues(): { personal: boolean; approvals: boolean; dreams: boolean; reflections: boolean } {
  const { me, project, features } = useDashboard();
  const isTeams = project !== USER_MODEL;
  return {
    personal: isTeams && me.userModel,
    approvals: isTeams && features.loops.available,
    dreams: features.dreams.available,
    reflections: features.learning.available,
  };
}

/** Counts the items that wait for a decision. */
export function useWaiting() {
  const queues = useQueues();
  const status = useCall('projectStatus', {}).data;
  const personal = useCall('projectStatus', { project: USER_MODEL }, { enabled: queues.personal }).data;
  const asked = useCall('listApprovals', { status: 'pending', limit: MAX_COUNTED }, { enabled: queues.approvals }).data;
  const plans = useCall('listDreams', {}, { enabled: queues.dreams }).data?.dreams.filter(
    ({ status }) => status === 'pending',
  );
  const [proposals, approvals] = [
    (status?.pendingProposals ?? 0) + (personal?.pendingProposals ?? 0),
    asked?.approvals.length ?? 0,
  ];
  return { status, proposals, approvals, total: proposals + approvals + (plans?.length ?? 0) };
}
