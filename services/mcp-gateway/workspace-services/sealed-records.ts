import type { OAuthDiscoveryState } from '@modelcontextprotocol/sdk/client/auth.js';
import {
  OAuthClientInformationFullSchema,
  OAuthClientInformationSchema,
  OAuthMetadataSchema,
  OAuthProtectedResourceMetadataSchema,
  OAuthTokensSchema,
  OpenIdProviderDiscoveryMetadataSchema,
} from '@modelcontextprotocol/sdk/shared/auth.js';
import { ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

const Discovery: z.ZodType<OAuthDiscoveryState> = z.looseObject({
  authorizationServerUrl: z.string(),
  authorizationServerMetadata: z.union([OAuthMetadataSchema, OpenIdProviderDiscoveryMetadataSchema]).optional(),
  resourceMetadataUrl: z.string().optional(),
  resourceMetadata: OAuthProtectedResourceMetadataSchema.optional(),
});

/** Only a dynamically registered client is stored. The operator's own stays in the settings. */
const Client = z.union([OAuthClientInformationFullSchema, OAuthClientInformationSchema]);

/** This is what the SDK's client learns before consent. It is plain data, so that any replica can continue from it. */
const Handshake = z.object({
  redirectUrl: z.string(),
  discovery: Discovery.optional(),
  client: Client.optional(),
  verifier: z.string().optional(),
});
export type Handshake = z.infer<typeof Handshake>;

export const Credential = z.object({
  discovery: Discovery,
  client: Client.optional(),
  tokens: OAuthTokensSchema,
  /** This is in Unix milliseconds. It is absent if the service does not say how long its token lasts. */
  refreshAt: z.number().optional(),
});
export type Credential = z.infer<typeof Credential>;

/** This is a service to which a person has consented. */
const Consented = z.object({
  service: z.string(),
  url: z.string(),
  credential: Credential,
  tools: z.array(ToolSchema),
});
export type Consented = z.infer<typeof Consented>;

/**
 * This is the state of a pending request. Tokens wait here until the last service is connected, and are discarded if
 * one is not.
 */
export const Progress = z.object({
  asked: z.object({ name: z.string(), url: z.string() }),
  handshake: Handshake,
  consented: z.array(Consented),
  consentUrl: z.string(),
  state: z.string(),
  /** This is the hash of the browser's cookie, once a browser has opened the link. */
  browser: z.string().optional(),
});
export type Progress = z.infer<typeof Progress>;
