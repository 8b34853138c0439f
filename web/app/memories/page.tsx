export { Memories as default } from '../../features/memories/memories.tsx';

export const metadata = { title: 'Memories' };
