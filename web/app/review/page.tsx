export { Review as default } from '../../features/review/review.tsx';

export const metadata = { title: 'Review' };
