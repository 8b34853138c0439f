/** Public. It names the team's identity provider, if there is one. */
export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';
/** Where a browser begins single sign-on. With `port` and `challenge`, it ends at a terminal's listener on loopback. */
export const SIGN_IN_PATH = '/sign-in';
export const SIGN_IN_CALLBACK_PATH = `${SIGN_IN_PATH}/callback`;
/** Where a terminal trades `{code, verifier}` for its token. */
export const SIGN_IN_TOKEN_PATH = `${SIGN_IN_PATH}/token`;

export const offersSingleSignOn = (metadata: unknown): boolean =>
  !!(metadata as { authorization_servers?: string[] } | null)?.authorization_servers?.length;
