export { Evals as default } from '../../features/evals/evals.tsx';

export const metadata = { title: 'Evals' };
