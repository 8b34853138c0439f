import { Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import type { ServiceDefinition } from '#platform/platform.module';
import { AccessCache } from './access/access-cache.ts';
import { Audit } from './access/audit.ts';
import { Authenticator } from './access/authenticator.ts';
import { BrowserSessions } from './access/browser-sessions.ts';
import { AuditEntry, BrowserSession, StoredGrant, StoredToken } from './access/entities.ts';
import { Members } from './access/members.ts';
import { ProjectAccess } from './access/project-access.ts';
import { Tokens } from './access/tokens.ts';
import { DashboardFiles } from './dashboard/files.ts';
import { SignInController } from './dashboard/sign-in.controller.ts';
import { Dispatcher } from './dispatcher.ts';
import { AboutController } from './http/about.controller.ts';
import { EventsController } from './http/events.controller.ts';
import { RequestGuard } from './http/request-guard.ts';
import { OperationRoutes } from './http/operation-routes.ts';
import { ProblemFilter } from './http/problem-filter.ts';
import { RunnerRoutes } from './http/runner-routes.ts';
import { McpController } from './mcp/mcp.controller.ts';
import { gatewayMigrations } from './migrations.ts';
import { OwnOperations } from './own-operations.ts';
import { AccessTokens } from './sign-in/access-tokens.ts';
import { People } from './sign-in/people.ts';
import { Person } from './sign-in/person.entity.ts';
import { IdentityProvider } from './sign-in/provider.ts';
import { SingleSignOnController } from './sign-in/single-sign-on.controller.ts';
import { Deliveries } from './webhooks/deliveries.ts';
import { HeldDelivery, WebhookSecret } from './webhooks/entities.ts';
import { Webhooks } from './webhooks/webhooks.ts';
import { ServiceConfig } from './workspace-services/service-config.ts';
import { ConsentRoutes } from './workspace-services/consent-routes.ts';
import { Consent } from './workspace-services/consent.ts';
import { Credentials } from './workspace-services/credentials.ts';
import { Enrollments } from './workspace-services/enrollments.ts';
import { ConsentRequest, ServiceCredential } from './workspace-services/entities.ts';
import { ServiceTools } from './workspace-services/service-tools.ts';

@Module({
  controllers: [AboutController, EventsController, McpController, SignInController, SingleSignOnController],
  providers: [
    AccessCache,
    { provide: APP_FILTER, useClass: ProblemFilter },
    AccessTokens,
    Audit,
    Authenticator,
    BrowserSessions,
    ServiceConfig,
    ConsentRoutes,
    Consent,
    Credentials,
    DashboardFiles,
    Deliveries,
    Dispatcher,
    Enrollments,
    RequestGuard,
    IdentityProvider,
    Members,
    People,
    OperationRoutes,
    OwnOperations,
    ProjectAccess,
    RunnerRoutes,
    ServiceTools,
    Tokens,
    Webhooks,
  ],
})
class GatewayModule {}

export const gatewayService: ServiceDefinition = {
  module: GatewayModule,
  schema: 'gateway',
  migrations: gatewayMigrations,
  entities: [
    AuditEntry,
    BrowserSession,
    ConsentRequest,
    HeldDelivery,
    Person,
    ServiceCredential,
    StoredGrant,
    StoredToken,
    WebhookSecret,
  ],
};
