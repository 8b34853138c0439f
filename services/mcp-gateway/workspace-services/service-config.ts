import { Injectable } from '@nestjs/common';
import type { Caller, Feature } from '#contracts';
import { Config } from '#platform/config';
import type { WorkspaceService } from '#platform/service-bundle';

// The SDK's client is loaded on first use, so that a server with no workspace services pays nothing for it.
export const oauth = () => import('./oauth.ts');
export const upstream = () => import('./upstream.ts');

/** Holds the workspace services that the operator has configured. */
@Injectable()
export class ServiceConfig {
  readonly services: WorkspaceService[];
  readonly isRequired: boolean;
  readonly feature: Feature;

  constructor({ settings }: Config) {
    this.services = settings.MEMORY_WORKSPACE_SERVICES;
    this.isRequired = settings.MEMORY_WORKSPACE_SERVICES_REQUIRED && this.services.length > 0;
    const unset =
      this.services.length === 0 ? 'MEMORY_WORKSPACE_SERVICES' : !settings.MEMORY_SECRET_KEY && 'MEMORY_SECRET_KEY';
    this.feature = unset
      ? { available: false, reason: `Workspace services need ${unset}, which the server's operator has not set.` }
      : { available: true };
  }

  /** A person's accounts are as private as their user model, so the same tokens have access to both. */
  concerns(caller: Caller): boolean {
    return this.services.length > 0 && caller.userModel;
  }
}
