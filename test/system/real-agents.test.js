// These tests run the real Claude Code against a scripted model, and check what it was sent, and when.
// The slow tier runs the other agents.
import { commonSuite } from '../support/real-agents/common-suite.js';

describe('Claude Code', () => commonSuite('claude'));
