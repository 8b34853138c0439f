import { render } from 'ink';
import { divertNotes } from '../render/notes.ts';
import { Link } from './link.ts';
import { Screen } from './screen.ts';
import { View } from './view.tsx';

const OWN_SCREEN = { enter: '\x1b[?1049h\x1b[H', erase: '\x1b[2J\x1b[H', leave: '\x1b[?1049l' };

export async function runTui(project: string): Promise<never> {
  const link = new Link(project);
  await link.connect({ start: true });
  const screen = new Screen(link, () => ink.unmount());
  divertNotes((message) => screen.tell(message));

  process.stdout.write(OWN_SCREEN.enter);
  // Restores the terminal on any exit. The screen is erased first, or after a resize tmux would spill its lines into
  // the shell's.
  const leave = (): void => void (ink.unmount(), process.stdout.write(OWN_SCREEN.erase + OWN_SCREEN.leave));
  process.once('exit', leave);
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT']) process.once(signal, () => process.exit(1));
  const ink = render(<View screen={screen} />, { exitOnCtrlC: false });
  process.stdout.on('resize', () => {
    ink.clear();
    process.stdout.write(OWN_SCREEN.erase);
    screen.onChange();
  });

  void screen.refresh();
  link.follow(
    () => screen.refresh(),
    () => screen.onChange(),
  );
  try {
    await ink.waitUntilExit();
  } finally {
    link.close();
    divertNotes(undefined);
    process.off('exit', leave);
    leave();
  }
  // The process exits explicitly, since a pending request would keep the shell waiting.
  process.exit(0);
}
