import type { Confinement } from './paths.ts';

/** What is not listed is denied, such as Apple events, launchd and Unix sockets, which could each start a program outside. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow signal (target same-sandbox))
(allow file-read* user-preference-read ipc-posix-sem pseudo-tty)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "net.routetable.") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.version") (sysctl-name "kern.usrstack64")
  (sysctl-name "kern.secure_kernel") (sysctl-name "vm.loadavg"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.logd") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd") (global-name "com.apple.SecurityServer") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.ocspd"))
(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow network-bind network-inbound (local ip "*:*"))`;

/**
 * Returns the arguments for `sandbox-exec`, in which the last matching rule wins. Paths are passed as parameters, so
 * none can be read as a rule.
 */
export function seatbeltArguments({ folder, writable, hidden }: Confinement): string[] {
  const rules: [rule: string, path: string][] = [
    ...writable.map((path): [string, string] => ['allow file-write*', path]),
    ...hidden.map((path): [string, string] => ['deny file-read* file-write*', path]),
    ['allow file-read* file-write* network*', folder],
  ];
  const profile = [BASE, ...rules.map(([rule], index) => `(${rule} (subpath (param "PATH_${index}")))`)].join('\n');
  return ['-p', profile, ...rules.flatMap(([, path], index) => ['-D', `PATH_${index}=${path}`])];
}
