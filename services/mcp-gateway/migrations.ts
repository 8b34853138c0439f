import type { MigrationInterface, QueryRunner } from 'typeorm';
import { NoteTokenUse1798940001000 } from './access/note-token-use.migration.ts';
import { ReviseTokens1799000004000 } from './access/revise-tokens.migration.ts';
import { CountDeliveryAttempts1799100031000 } from './webhooks/count-delivery-attempts.migration.ts';
import { HoldDeliveries1798920001000 } from './webhooks/hold-deliveries.migration.ts';

class CreateGatewaySchema1798200002000 implements MigrationInterface {
  name = 'CreateGatewaySchema1798200002000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE SCHEMA gateway;

      CREATE TABLE gateway.tokens (
        id text PRIMARY KEY,
        secret_hash text NOT NULL UNIQUE,
        name text NOT NULL,
        person text NOT NULL,
        kind text NOT NULL,
        global_role text,
        user_model boolean NOT NULL,
        -- The tokens that this one was derived from. Revoking any of them revokes it.
        ancestors text[] NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        expires_at timestamptz,
        revoked_at timestamptz
      );

      -- By the project's id: a grant follows a rename, and never passes to a later project of the same name.
      CREATE TABLE gateway.grants (
        token_id text NOT NULL REFERENCES gateway.tokens ON DELETE CASCADE,
        project_id integer NOT NULL,
        project text NOT NULL,
        role text NOT NULL,
        PRIMARY KEY (token_id, project_id)
      );

      -- One-time links and the sessions that they open. The admin token has a hash and no row, so there is no foreign key.
      CREATE TABLE gateway.browser_sessions (
        secret_hash text PRIMARY KEY,
        kind text NOT NULL,
        token_hash text NOT NULL,
        expires_at timestamptz NOT NULL
      );

      -- Who has come by single sign-on. Without roles, an admin has removed them.
      CREATE TABLE gateway.people (person text PRIMARY KEY, roles jsonb, since timestamptz NOT NULL DEFAULT now());

      CREATE TABLE gateway.audit (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        at timestamptz NOT NULL DEFAULT now(),
        record jsonb NOT NULL
      );
      CREATE INDEX ON gateway.audit (at);

      -- Each person's latest request for consent to the workspace services.
      CREATE TABLE gateway.enrollments (
        person text PRIMARY KEY,
        id text NOT NULL UNIQUE,
        status text NOT NULL,
        reason text,
        expires_at timestamptz NOT NULL,
        -- Only while it is pending: the OAuth state, and the PKCE verifier with the tokens gathered so far.
        state_hash text UNIQUE,
        sealed text
      );

      CREATE TABLE gateway.service_credentials (
        person text NOT NULL,
        service text NOT NULL,
        url text NOT NULL,
        sealed text NOT NULL,
        -- Set by the one request that is spending the refresh token.
        leased_until timestamptz,
        tools json NOT NULL,
        listed_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (person, service)
      );
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP SCHEMA gateway CASCADE');
  }
}

export const gatewayMigrations = [
  CreateGatewaySchema1798200002000,
  HoldDeliveries1798920001000,
  NoteTokenUse1798940001000,
  ReviseTokens1799000004000,
  CountDeliveryAttempts1799100031000,
];
