export { approvals, approve, editApproval, reject } from './approvals.ts';
export { approveProposal, createProposal, editProposal, proposals, rejectProposal } from './proposals.ts';
export { cancel, contextPack, feedback, inspect, replay, run, runs, trigger, triggers } from './runs.ts';
export { budget, disable, enable, killSwitch, list, pause, show } from './settings.ts';
