import { z } from 'zod';
import { Id, Label, Nothing } from '../schemas/common.ts';
import { Fields, Repository } from '../schemas/loop.ts';
import { Checks } from '../schemas/runner.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'loops';
const admin = { role: 'admin', personOnly: true } as const;
const HttpUrl = z
  .url({ protocol: /^https?$/, error: 'must be an https URL, such as https://github.com/acme/shop.git' })
  .max(500)
  .refine((url) => !/^[^/]*\/\/[^/]*@|[?#]/.test(url), 'must hold no credentials and no query; give the token apart');

const FolderUrl = z
  .url()
  .max(4000)
  .regex(/^file:\/\/\/[^?#]*$/)
  .describe("On the server's own disk, where it allows that");

export const repositoryOperations = {
  connectRepository: {
    service,
    summary:
      "Name a project's git remote, for the server to mirror. Again, it replaces the token and the webhook's secret",
    route: `POST ${P}/repositories`,
    permission: { ...admin, createsProject: true },
    input: z.object({
      url: z.union([HttpUrl, FolderUrl], {
        error: (issue) => HttpUrl.safeParse(issue.input).error?.issues[0]?.message,
      }),
      token: Label(1000)
        .regex(/^[\x21-\x7e]+$/, 'must hold no spaces or odd characters')
        .optional(),
      apiUrl: HttpUrl.optional().describe("Default: GitHub's, or that of GitHub Enterprise Server on the URL's host"),
    }),
    output: Repository.extend({ webhookSecret: z.string().describe('Shown once') }),
  },
  listRepositories: {
    service,
    summary: "List a project's connected repositories",
    route: `GET ${P}/repositories`,
    permission: { role: 'reader' },
    input: Nothing,
    output: z.object({ repositories: z.array(Repository) }),
  },
  setRepositoryChecks: {
    service,
    summary: 'Set the commands that the runner runs on each draft',
    route: `PATCH ${P}/repositories/{id}`,
    permission: admin,
    input: z.object({ id: Id, checks: Checks }),
    output: Repository,
  },
  disconnectRepository: {
    service,
    summary: 'Forget a repository, with its token and its mirror',
    route: `DELETE ${P}/repositories/{id}`,
    permission: admin,
    input: z.object({ id: Id }),
    output: Repository,
  },
  webhookSecret: {
    service,
    summary: "The secret with which a repository's webhooks are signed",
    permission: {},
    input: z.object({ id: z.string() }),
    output: z.object({ secret: z.string().nullable() }),
  },
  receiveWebhook: {
    service,
    summary: 'Take in a delivery whose signature has been checked',
    permission: {},
    input: z.object({ id: z.string(), event: Label(100), delivery: Label(100), payload: Fields }),
    output: z.object({ triggers: z.array(z.string()), duplicate: z.boolean() }),
  },
} as const satisfies OperationTable;
