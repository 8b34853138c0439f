// These tests watch the embedded server's writes with strace, and run it on a small disk that fills up.
import { existsSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf } from '../support/api.js';
import { copyEmptyStore } from '../support/empty-store.js';
import { CLI, eventually, run, scratchFolder, start, stop, untilPrinted } from '../support/processes.js';
import { findProgram } from '../support/programs.js';

const SETTINGS = { MEMORY_EMBEDDING_MODEL: 'off', MEMORY_PORT: '0' };
const serverIn = (home) => JSON.parse(readFileSync(join(home, 'server.json')));

describe('the system calls of a server', () => {
  const home = scratchFolder('home');
  let calls;
  const placeOf = (pattern, from = 0) => calls.findIndex((call, index) => index >= from && pattern.test(call));

  beforeAll(async () => {
    copyEmptyStore(home);
    const file = join(scratchFolder(), 'trace');
    const tracing = ['-o', file, '-y', '-s', '70000', '-e', 'trace=/^(p?write.*|f(data)?sync|rename.*)$'];
    const strace = start(await findProgram('strace'), [...tracing, process.execPath, CLI, 'up', '--json'], {
      env: { ...SETTINGS, MEMORY_HOME: home },
    });
    await untilPrinted(strace, 'stdout', /url/);
    const server = serverIn(home);
    try {
      await apiOf(server).project('shop').add('Quokkas outlive power cuts');
    } finally {
      process.kill(server.pid);
      await strace.ended;
    }
    calls = readFileSync(file, 'latin1').split('\n');
  });

  test('a memory is flushed to the write-ahead log before the reply is sent', () => {
    const replied = placeOf(/^writev?\(\d+<(socket|TCP).*HTTP\/1\.1 20.*Quokkas/);
    const logged = placeOf(/^pwrite.*\/pg_wal\/.*Quokkas/);
    const flushed = placeOf(/^f(data)?sync\(.*\/pg_wal\/.*= 0/, logged);
    expect(logged).toBeGreaterThan(0);
    expect(flushed).toBeGreaterThan(logged);
    expect(replied).toBeGreaterThan(flushed);
  });

  test('a file is flushed before it replaces another, and its folder afterwards', () => {
    const renamed = placeOf(/^rename.*server\.json/);
    expect(calls[renamed - 1]).toMatch(/^fsync\(.*server\.json\.\d+>/);
    expect(calls[placeOf(/^fsync/, renamed)]).toContain(`${home}>`);
  });
});

describe('a full disk', () => {
  const disk = scratchFolder('disk');
  const home = join(disk, 'home');
  let holder;
  /** The disk is mounted for one process, and for those that join it. */
  const fromOutside = (path) => `/proc/${holder.pid}/root${path}`;
  const memory = (...args) =>
    run('nsenter', ['-t', holder.pid, '-U', '-m', '--preserve-credentials', process.execPath, CLI, ...args], {
      env: { ...SETTINGS, MEMORY_HOME: home, MEMORY_PROJECT: 'shop' },
    });
  const texts = async () => JSON.parse((await memory('list', '--json')).stdout).memories.map(({ text }) => text);
  const pid = () => serverIn(fromOutside(home)).pid;
  const makeRoom = () => rmSync(fromOutside(join(disk, 'filler')));
  function fill() {
    // The server may write meanwhile, so the room that is left cannot be known beforehand.
    const { blocks, bsize } = statfsSync(fromOutside(disk));
    expect(() => writeFileSync(fromOutside(join(disk, 'filler')), Buffer.alloc(blocks * bsize))).toThrow('ENOSPC');
  }
  const REFUSED = { code: 6, stderr: expect.stringContaining('The disk is full') };

  beforeAll(async () => {
    holder = start('unshare', [
      '-rm',
      'sh',
      '-c',
      'mount -t tmpfs -o size=110m tmpfs "$0" && echo mounted && exec cat',
      disk,
    ]);
    await untilPrinted(holder, 'stdout', /mounted/);
    expect(await memory('add', 'Stored before')).toMatchObject({ code: 0 });
  });
  afterAll(async () => {
    await memory('down');
    await stop(holder);
  });

  describe('under a running server', () => {
    const seen = {};
    let server, reads;

    beforeAll(async () => {
      server = pid();
      fill();
      seen.write = await memory('add', 'Refused');
      reads = [];
      for (const read of [['search', 'stored'], ['compress', '--query', 'stored'], ['export']])
        reads.push(await memory(...read));
      seen.status = await memory('status');
      seen.doctor = await memory('doctor');
      makeRoom();
      seen.laterWrite = await memory('add', 'Stored after');
      seen.pid = pid();
      seen.texts = (await texts()).sort();
    });

    test('has writes refused', () => {
      expect(seen.write).toMatchObject(REFUSED);
    });

    test('still has reads answered', () => {
      for (const read of reads)
        expect(read).toMatchObject({ code: 0, stdout: expect.stringContaining('Stored before') });
      expect(seen.status).toMatchObject({ code: 0 });
    });

    test('is reported by doctor', () => {
      expect(seen.doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(/store: .* is full/) });
    });

    test('takes writes from the same server once there is room', () => {
      expect(seen.laterWrite).toMatchObject({ code: 0 });
      expect(seen.pid).toEqual(server);
      expect(seen.texts).toEqual(['Stored after', 'Stored before']);
    });
  });

  test.each([
    ['a stop', () => memory('down')],
    ['a crash', () => process.kill(pid(), 'SIGKILL')],
  ])('is named at a start after %s, with no advice to give the store up', async (_, end) => {
    await end();
    fill();
    const refusal = await memory('add', 'Refused');
    expect(refusal).toMatchObject(REFUSED);
    expect(refusal.stderr).not.toMatch(/snapshot|afresh/);
    makeRoom();
    expect(await texts()).toHaveLength(2);
  });

  test('is not brought about by the daily snapshot', async () => {
    await eventually(() => readFileSync(fromOutside(join(home, 'server.log')), 'utf8').includes('snapshot is put off'));
    expect(existsSync(fromOutside(join(home, 'snapshots/unfinished')))).toBe(false);
    expect(await memory('add', 'Stored last')).toMatchObject({ code: 0 });
  });
});
