// This is a separate module, so that a bundle loads the agent only behind a proxy and keeps its named export.
export { HttpsProxyAgent } from 'https-proxy-agent';
