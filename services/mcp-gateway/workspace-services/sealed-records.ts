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

/** Only a client that was registered is stored: the operator's stays in the settings. */
const Client = z.union([OAuthClientInformationFullSchema, OAuthClientInformationSchema]);

/** What the SDK's client learns on the way to consent. It is plain data, so that any replica can go on from it. */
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
  /** In Unix milliseconds; absent if the service does not say how long its token lasts. */
  refreshAt: z.number().optional(),
});
export type Credential = z.infer<typeof Credential>;

/** A service to which a person has consented. */
const Consented = z.object({
  service: z.string(),
  url: z.string(),
  credential: Credential,
  tools: z.array(ToolSchema),
});
export type Consented = z.infer<typeof Consented>;

/** What a pending request holds. Tokens wait here until the last service is connected, and go if one is not. */
export const Progress = z.object({
  asked: z.object({ name: z.string(), url: z.string() }),
  handshake: Handshake,
  consented: z.array(Consented),
  consentUrl: z.string(),
  state: z.string(),
  /** The hash of the cookie of the browser that opened the link, once one has. */
  browser: z.string().optional(),
});
export type Progress = z.infer<typeof Progress>;
