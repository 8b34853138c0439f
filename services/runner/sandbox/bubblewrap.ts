import { existsSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isWithin, realPaths, type Confinement } from './paths.ts';

/**
 * These folders are replaced by empty ones. A read-only mount still allows connecting to a socket, and those of Docker,
 * systemd, tmux and ssh-agent would each act for the command outside the sandbox.
 */
const SOCKET_FOLDERS = ['/run', '/var/run', '/tmp', '/var/tmp'];

/** Later mounts cover earlier ones, so the order matters. */
export function bubblewrapArguments({ folder, writable, hidden, named }: Confinement): string[] {
  const emptied = realPaths([...SOCKET_FOLDERS, tmpdir()]).filter((path) => path !== '/' && !isWithin(path, '/dev'));
  const replaced = [...emptied, '/dev/shm'];
  // With systemd, resolv.conf is a link into /run.
  const wanted = [...new Set([...named.filter(existsSync), ...realPaths([...named, '/etc/resolv.conf'])])].filter(
    (path) => replaced.some((other) => isWithin(path, other)) && !replaced.some((other) => isWithin(other, path)),
  );
  const kept = wanted.filter((path) => !wanted.some((other) => other !== path && isWithin(path, other)));
  const hiddenFolders = hidden.filter((path) => statSync(path).isDirectory());
  return [
    // The command sees no other process, whose environment and files /proc would show. The agent needs the network for
    // its model.
    ...['--unshare-all', '--share-net', '--die-with-parent'],
    // Root would keep its capabilities, and could undo the mounts.
    ...['--cap-drop', 'ALL'],
    ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
    ...emptied.flatMap((path) => ['--tmpfs', path]),
    // A link stays a link. A mount in its place would be a second way to its target, and nothing would be hidden there.
    ...kept.flatMap((path) => [realpathSync(path) === path ? '--ro-bind' : '--symlink', realpathSync(path), path]),
    ...writable.flatMap((path) => ['--bind', path, path]),
    ...hidden.flatMap((path) => (hiddenFolders.includes(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path])),
    ...['--bind', folder, folder],
    ...hiddenFolders.flatMap((path) => ['--remount-ro', path]),
    '--',
  ];
}
