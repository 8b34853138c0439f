/** This route needs no token. It names the team's identity provider, if there is one. */
export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';
/**
 * A browser begins single sign-on here. With `port` and `challenge`, it is sent back to the CLI's loopback listener.
 */
export const SIGN_IN_PATH = '/sign-in';
export const SIGN_IN_CALLBACK_PATH = `${SIGN_IN_PATH}/callback`;
/** The CLI exchanges `{code, verifier}` for its token here. */
export const SIGN_IN_TOKEN_PATH = `${SIGN_IN_PATH}/token`;

export const offersSingleSignOn = (metadata: unknown): boolean =>
  !!(metadata as { authorization_servers?: string[] } | null)?.authorization_servers?.length;
