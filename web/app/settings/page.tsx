export { Settings as default } from '../../features/settings/settings.tsx';

export const metadata = { title: 'Settings' };
