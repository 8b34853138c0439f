import '@mantine/core/styles.css';
import '@mantine/charts/styles.css';
import './styles.css';
import type { Metadata } from 'next';
import type { ReactNode } from 'react';
import { Application } from '../shell/application.tsx';

export const metadata: Metadata = { title: { default: 'Team Memory', template: '%s · Team Memory' } };

export default function Layout({ children }: { children: ReactNode }) {
  return (
    <html lang="en">
      <body>
        <Application>{children}</Application>
      </body>
    </html>
  );
}
