import { hasCode } from '#contracts/errors';
import { usageError } from '../exit-codes.ts';
import { counted } from '../render/terminal.ts';
import { openInBrowser } from '../browser.ts';
import { describeEnrollment, invitation } from '../tools/enrollment.ts';
import type { SlashCommand } from './slash.ts';

export const toolsConnect: SlashCommand = {
  name: '/tools-connect',
  description: 'connect the workspace services, or check them again',
  feature: 'workspaceEnrollment',
  async run(context, args) {
    if (args.length > 0) throw usageError('/tools-connect takes no arguments.');
    const { consentUrl, ...enrollment } = await context.client.connectWorkspaceServices({});
    context.say(consentUrl ? invitation(openInBrowser(consentUrl)) : describeEnrollment(enrollment, '/tools-'));
    await context.consent.update(enrollment);
  },
};

export const toolsCancel: SlashCommand = {
  name: '/tools-cancel',
  description: 'cancel pending consent to the workspace services',
  feature: 'workspaceEnrollment',
  async run(context, args) {
    if (args.length > 0) throw usageError('/tools-cancel takes no arguments.');
    const outcome = await context.client.cancelWorkspaceServices({}).then(
      (enrollment) => describeEnrollment(enrollment, '/tools-'),
      (error: unknown) => {
        if (!hasCode(error, 'conflict')) throw error;
        return 'No consent is pending.';
      },
    );
    const dropped = context.consent.stop();
    context.say(dropped > 0 ? `${outcome} Dropped ${counted(dropped, 'kept question')}.` : outcome);
  },
};
