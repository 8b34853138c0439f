export const DASHBOARD_PATH = '/app';
/** A browser signs in by POST, and out by DELETE. */
export const BROWSER_SESSION_PATH = '/browser-session';
/** A browser session needs both this header, which the page keeps, and a cookie that no script can read. */
export const CSRF_HEADER = 'x-csrf-token';
/** A consent link leads here first, so that a cookie can identify the browser that opened it. */
export const CONSENT_START_PATH = '/oauth/start';
