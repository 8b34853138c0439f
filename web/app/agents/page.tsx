export { Agents as default } from '../../features/agents/agents.tsx';

export const metadata = { title: 'Agents' };
