export { Activity as default } from '../../features/activity/activity.tsx';

export const metadata = { title: 'Activity' };
