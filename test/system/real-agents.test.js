// These tests run the real Claude Code and Codex against a scripted model, and check what it was sent, and when.
import { commonSuite } from '../support/real-agents/common-suite.js';

describe('Claude Code', () => commonSuite('claude'));
describe('Codex', () => commonSuite('codex'));
