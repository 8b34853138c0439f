export { Query as default } from '../../features/query/query.tsx';

export const metadata = { title: 'Query' };
