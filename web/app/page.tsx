export { Overview as default } from '../features/overview/overview.tsx';

export const metadata = { title: 'Overview · Team Memory' };
