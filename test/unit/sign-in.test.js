import { RoleMap } from '#platform/role-map';
import { identityOf } from '../../services/mcp-gateway/sign-in/identity.ts';

const GOOGLE = 'https://accounts.google.com';
const TENANT = '0b1c2d3e-1111-2222-3333-444455556666';
const roleOf = (map, claims, nameClaim = 'email') =>
  identityOf({ email_verified: true, ...claims }, { nameClaim, groupsClaim: 'groups', roles: RoleMap.parse(map) })
    .globalRole;

test('a wildcard without a domain or tenant is refused', () =>
  expect(RoleMap.safeParse('admins=admin; * = reader').error.message).toContain('*@DOMAIN'));

test.each([
  ['a verified address there', { email: 'a@Example.com' }, 'reader'],
  ['an address elsewhere', { email: 'a@notexample.com' }, null],
  ['an address that only holds the domain', { email: '"a@example.com"@other.com' }, null],
  ['an account of its Google Workspace', { iss: GOOGLE, email: 'a@example.com', hd: 'example.com' }, 'reader'],
  ['a private Google account with an address there', { iss: GOOGLE, email: 'a@example.com' }, null],
])("a domain's wildcard judges %s by its proof of the domain", (_, claims, role) =>
  expect(roleOf('*@example.com=reader', claims)).toBe(role),
);

test('an address that is not verified proves no domain', () =>
  expect(
    roleOf('*@example.com=reader', { sub: 'a', email: 'a@example.com', email_verified: false }, 'sub'),
  ).toBeNull());

test.each([
  [TENANT, 'writer'],
  ['another', null],
])("a tenant's wildcard gives an account of tenant %s the role %s", (tid, role) =>
  expect(roleOf(`*@${TENANT}=writer`, { oid: 'a', tid }, 'oid')).toBe(role),
);

test('someone whose groups Entra ID has left out is refused with that reason', () =>
  expect(() =>
    roleOf(`admins=admin; *@${TENANT}=reader`, { oid: 'a', tid: TENANT, _claim_names: { groups: 'src1' } }, 'oid'),
  ).toThrow('more groups than the provider puts in a token'));
