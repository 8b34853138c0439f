import { useHotkeys } from '@mantine/hooks';
import { useEffect, useState } from 'react';

/** Registers a page's shortcuts. None fires in a field, or while a dialog is open. */
export function useShortcuts(shortcuts: [key: string, act: (event: KeyboardEvent) => void][]): void {
  useHotkeys(
    shortcuts.map(([key, act]) => [key, (event) => document.querySelector('[aria-modal=true]') ?? act(event)]),
  );
}

/** When the component unmounts, this returns the focus to the element that had it before. */
export function useReturningFocus(): void {
  const [opener] = useState(() => document.activeElement);
  useEffect(
    () => () => {
      if (opener instanceof HTMLElement) opener.focus();
    },
    [opener],
  );
}
