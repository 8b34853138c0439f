export { Automations as default } from '../../features/automations/automations.tsx';

export const metadata = { title: 'Automations' };
