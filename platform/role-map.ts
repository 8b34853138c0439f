import { z } from 'zod';
import { ROLES, type Role } from '#contracts';

/** Without a project, the role applies to all projects. */
export interface GroupRole {
  group: string;
  project?: string;
  role: Role;
}

/** Returns the domain or tenant of a group such as `*@example.com`, which stands for everyone there. */
export const organisationOf = (group: string): string | undefined => /^\*@(\S+)$/.exec(group)?.[1]?.toLowerCase();

/**
 * Entries are `GROUP=ROLE` or `GROUP=PROJECT:ROLE`. Semicolons or line ends separate them, since a group's name may
 * hold commas and `=`.
 */
export const RoleMap = z.string().transform((text, context): GroupRole[] =>
  text
    .split(/[;\r\n]/)
    .filter((entry) => entry.trim())
    .flatMap((entry) => {
      const [, group, project, name] = /^(.+)=\s*(?:([\w.-]+)\s*:\s*)?(\w+)$/.exec(entry.trim()) ?? [];
      const role = ROLES.find((known) => known === name?.toLowerCase());
      const isRunTogether = new RegExp(`[=:]\\s*(?:${ROLES.join('|')})\\s*,`, 'i').test(entry);
      if (group?.trim() === '*') {
        const message =
          'has *, which would admit anyone with an account at the provider: write *@DOMAIN or *@TENANT_ID';
        context.addIssue({ code: 'custom', message });
        return [];
      }
      if (group && role && !isRunTogether) return { group: group.trim(), project: project?.toLowerCase(), role };
      context.addIssue({
        code: 'custom',
        message: `must be GROUP=ROLE or GROUP=PROJECT:ROLE, with semicolons between, and one of ${ROLES.join(', ')}`,
      });
      return [];
    }),
);
