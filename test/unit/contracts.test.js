import { createClient } from '#contracts/client';
import { parseInstant } from '#contracts/instant';
import { isOlderVersion, normaliseRemote, SLUG_PATTERN } from '#contracts';
import { slugsFor } from '../../services/memory/projects/slug.ts';
import { anyText, fc, holds } from '../support/properties.js';

describe('times', () => {
  test.each([
    '2024-12-13T15:00:00.000Z',
    '2024-12-13 15:00',
    '2024-12-13t16:30:00+01:30',
    '2024/12/13 3:00 PM',
    '20241213T150000000Z',
    '13.12.2024 15:00:00',
    '12/13/2024, 3:00:00 pm',
    '13-Dec-2024 15:00',
    'Fri, 13 Dec 2024 15:00:00 GMT',
    'Fri Dec 13 2024 10:00:00 GMT-0500 (Eastern Standard Time)',
    'December 13, 2024 15:00',
    1734102000,
    '1734102000000',
  ])('%s is read as the same instant', (spelling) => expect(parseInstant(spelling)).toBe('2024-12-13T15:00:00.000Z'));

  test.each(['2024-02-30', '2024-13-01', '2024-01-01T25:00', 'soon', '', '5', '1 Foo 2024', '03/04/2024'])(
    '%j is refused',
    (spelling) => {
      expect(() => parseInstant(spelling)).toThrow(/write it/);
    },
  );

  test('ISO 8601 comes back unchanged', () => {
    holds(fc.date({ min: new Date('1000-01-01'), max: new Date('9999-01-01'), noInvalidDate: true }), (date) =>
      expect(parseInstant(date.toISOString())).toBe(date.toISOString()),
    );
  });
});

describe('remotes', () => {
  test.each([
    'git@GitHub.com:Acme/Web.git',
    'ssh://git@github.com:22/acme/web',
    'https://x:p@ss@github.com/acme/web.git/',
    'git://github.com/acme/web',
    'github.com/acme/web',
  ])('%s names the same repository', (url) => {
    expect(normaliseRemote(url)).toBe('github.com/acme/web');
  });

  test.each([
    ['ssh://git@ssh.github.com:443/acme/web.git', 'github.com/acme/web'],
    ['ssh://git@altssh.gitlab.com:443/acme/web.git', 'gitlab.com/acme/web'],
    ['git@ssh.dev.azure.com:v3/acme/shop/web', 'dev.azure.com/acme/shop/_git/web'],
    ['https://acme@dev.azure.com/acme/shop/_git/web', 'dev.azure.com/acme/shop/_git/web'],
    ['https://acme.visualstudio.com/DefaultCollection/shop/_git/web', 'dev.azure.com/acme/shop/_git/web'],
    ['acme@vs-ssh.visualstudio.com:v3/acme/shop/web', 'dev.azure.com/acme/shop/_git/web'],
    ['https://dev.azure.com/acme/_git/web', 'dev.azure.com/acme/web/_git/web'],
    ['https://git.example.com/scm/shop/web.git', 'git.example.com/shop/web'],
    ['ssh://git@git.example.com:7999/shop/web.git', 'git.example.com/shop/web'],
    ['https://gitlab.com/scm/shop/web.git', 'gitlab.com/scm/shop/web'],
    ['https://git.example.com:8443/shop/web', 'git.example.com:8443/shop/web'],
    ['ssh://git@[::1]:2222/shop/web', '[::1]:2222/shop/web'],
    ['git@git.example.com:2024/web', 'git.example.com/2024/web'],
  ])('%s has the stable name %s', (url, name) => {
    expect(normaliseRemote(url)).toBe(name);
    expect(normaliseRemote(name)).toBe(name);
  });

  test('any remote has valid names for its project', () => {
    holds(anyText, (path) => {
      for (const slug of slugsFor(normaliseRemote(`host/${path}`))) {
        expect(slug).toMatch(SLUG_PATTERN);
        expect(slug).not.toBe('default');
      }
    });
  });
});

test.each([
  ['0.9.0', '0.10.0', true],
  ['1.0.0', '1.0.0', false],
  ['1.2.0', '1.1.9', false],
])('version %s is older than %s: %s', (version, other, isOlder) => {
  expect(isOlderVersion(version, other)).toBe(isOlder);
});

describe('the client', () => {
  const requests = [];
  let failure;

  beforeAll(async () => {
    const client = createClient(async (request) => (requests.push(request), { status: 502, body: '<html>' }));
    failure = await client.getMemory({ project: 'git:a/b', id: '../x?y', version: 2 }).then(
      () => undefined,
      (error) => error,
    );
  });

  test("keeps a user's text out of the route", () => {
    expect(requests).toEqual([{ method: 'GET', path: '/v1/projects/git%3Aa%2Fb/memories/..%2Fx%3Fy?version=2' }]);
  });

  test('takes a reply that is not ours for an outage', () => {
    expect(failure).toMatchObject({ code: 'unavailable' });
  });
});
