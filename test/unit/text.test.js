import { termsOf } from '../../services/memory/text/analyse.ts';
import { periodOf } from '../../services/memory/text/dates.ts';
import { PASSAGE_LENGTH, passagesOf, shorten } from '../../services/memory/text/passages.ts';
import { anyText, fc, holds, prose } from '../support/properties.js';

describe('terms', () => {
  test.each([
    ['Retries', 'retry'],
    ['Zürich', 'ZURICH'],
    ['Straße', 'strasse'],
    ['ＡＰＩ', 'api'],
    ['HTTPServerError', 'server'],
    ['max_stale_secs', 'MaxStaleSecs'],
    ['src\\a\\b.ts', 'a/b.ts'],
    ['the team’s', 'teams'],
    ['Ёлка', 'елка'],
    ['用Redis做缓存', 'redis'],
    ['ทดสอบระบบ', 'ระบบ'],
    ['on 5 March 2024', '2024-03-05'],
    ['Mar 5th, 2024', '2024/03/05'],
  ])('%s is found by %s', (text, query) => {
    const mostSpecific = termsOf(query).at(-1);
    expect(termsOf(text)).toContain(mostSpecific);
  });

  test('C, C++ and C# are different terms', () => {
    expect(termsOf('C, C++ and C#')).toEqual(['c', 'c++', 'c#']);
  });

  test('a name is kept although it is spelt like a stop word', () => {
    expect(termsOf('A job in queue A, as IT told us')).toEqual(['job', 'queue', 'a', 'it', 'told']);
  });

  test('any text gives terms that Postgres can index', () => {
    holds(anyText, fc.nat(40), (text, times) => {
      const cannotBeIndexed = (term) => !term || !term.isWellFormed() || Buffer.byteLength(term) >= 1000;
      expect(termsOf(text.repeat(times)).filter(cannotBeIndexed)).toEqual([]);
    });
  });

  test('composed and decomposed accents give the same terms', () => {
    holds(anyText, (text) => void expect(termsOf(text.normalize('NFD'))).toEqual(termsOf(text.normalize('NFC'))));
  });
});

describe('passages', () => {
  test('are short', () => {
    holds(prose(600), (text) => {
      for (const passage of passagesOf(text)) expect(passage.length).toBeLessThanOrEqual(PASSAGE_LENGTH);
    });
  });

  test('are verbatim', () => {
    holds(prose(600), (text) => {
      for (const passage of passagesOf(text)) expect(text).toContain(passage);
    });
  });

  test('lose no word', () => {
    holds(prose(600), (text) => {
      expect(new Set(passagesOf(text).join(' ').split(/\s+/))).toEqual(new Set(text.trim().split(/\s+/)));
    });
  });

  test('a repeated log line does not bury the one that differs', () => {
    expect(passagesOf(`${'Heartbeat received from the worker.\n'.repeat(900)}Disk full.`)).toEqual([
      'Heartbeat received from the worker.',
      'Disk full.',
    ]);
  });

  test('shortening keeps to the length', () => {
    holds(anyText, fc.nat(50), (text, length) => expect(shorten(text, length).length).toBeLessThanOrEqual(length));
  });

  test('shortening splits no character', () => {
    holds(anyText, fc.nat(50), (text, length) => {
      const shortened = shorten(text, length);
      expect(shortened).toBe(shortened.toWellFormed());
    });
  });
});

describe('periods, seen from Wednesday 18 June 2025', () => {
  const days = (query) => {
    const period = periodOf(query, new Date('2025-06-18T12:00:00Z'));
    return period && [period.from, period.to].map((time) => new Date(time).toISOString().slice(0, 10)).join(' ');
  };
  test.each([
    ['what broke yesterday', '2025-06-17 2025-06-18'],
    ['the outage last month', '2025-05-01 2025-06-01'],
    ['decided in October', '2024-10-01 2024-11-01'],
    ['in May 2023', '2023-05-01 2023-06-01'],
    ['on Friday', '2025-06-13 2025-06-14'],
    ['last year', '2024-01-01 2025-01-01'],
    ['may we deploy now', null],
    ['a timeout of 30 minutes on port 8080', null],
  ])('"%s" means the period %s', (query, expected) => expect(days(query)).toBe(expected));
});
