export const UNIT = 'team-memory-watcher.service';
export const LAUNCHD_LABEL = 'dev.team-memory.watcher';

export interface ServiceCommand {
  args: string[];
  environment: Record<string, string>;
}

export function systemdUnit({ args, environment }: ServiceCommand): string {
  const quoted = (text: string): string =>
    `"${text
      .replace(/["\\]/g, '\\$&')
      .replaceAll('%', '%%')
      .replace(/[^ -~\u0080-\uffff]/g, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`)}"`;
  // The command runs through env, because systemd refuses a program whose own path holds a quote or a backslash.
  const command = args.map((arg) => quoted(arg).replaceAll('$', '$$$$')).join(' ');
  return `[Unit]
Description=Team Memory: follows coding agents' sessions

[Service]
ExecStart=/usr/bin/env ${command}
${Object.entries(environment)
  .map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}\n`)
  .join('')}Restart=on-failure
RestartSec=30
Nice=10

[Install]
WantedBy=default.target
`;
}

export function launchdPlist({ args, environment }: ServiceCommand, logFile: string): string {
  const string = (text: string): string =>
    `<string>${text.replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`)}</string>`;
  const variables = Object.entries(environment).map(([name, value]) => `<key>${name}</key>${string(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(LAUNCHD_LABEL)}
  <key>ProgramArguments</key>
  <array>
    ${args.map(string).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${variables.join('\n    ')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>ProcessType</key><string>Background</string>
  <key>StandardErrorPath</key>${string(logFile)}
</dict>
</plist>
`;
}
