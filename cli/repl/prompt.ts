import { clearScreenDown, createInterface, cursorTo, moveCursor, type Interface } from 'node:readline';
import type { Dialogue } from '../slash/slash.ts';
import { HISTORY_LINES, savedHistory, saveLine } from './history.ts';

/** Reads lines with history and completion, and redraws the line being typed when something is printed meanwhile. */
export class Prompt implements Dialogue {
  readonly isTyped: boolean;
  private readonly lines: Interface;
  private readonly input: AsyncIterator<string, undefined>;
  private isOpen = true;
  private isWaiting = false;
  private isBusy = false;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly output: NodeJS.WriteStream,
    completer: (line: string) => [string[], string],
  ) {
    this.isTyped = process.stdin.isTTY && output.isTTY;
    const lines = createInterface({
      input: process.stdin,
      output,
      terminal: this.isTyped,
      history: this.isTyped ? savedHistory() : undefined,
      historySize: HISTORY_LINES,
      completer,
    });
    lines.on('history', ([line]) => line && saveLine(line));
    lines.on('close', () => (this.isOpen = false));
    lines.on('SIGINT', () => {
      if (this.isBusy) process.exit(130);
      if (!lines.line) return lines.close();
      lines.write(null, { ctrl: true, name: 'e' });
      lines.write(null, { ctrl: true, name: 'u' });
    });
    this.lines = lines;
    this.input = lines[Symbol.asyncIterator]();
  }

  async read(text: string): Promise<string | undefined> {
    this.lines.setPrompt(text);
    if (this.isOpen) this.lines.prompt();
    else if (!this.isTyped) this.output.write(text);
    this.isWaiting = true;
    const { value: line } = await this.input.next();
    this.isWaiting = false;
    if (!this.isTyped || line === undefined) this.output.write('\n');
    return line;
  }

  readonly ask = (question: string): Promise<string | undefined> => this.read(`${question} `);

  readonly say = (text: string): void => {
    if (!this.isBusy) this.hide();
    this.output.write(`${text}\n`);
    if (!this.isBusy) this.restore();
  };

  /** Commands run one at a time, whether they were typed or come from the background. */
  inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.turn.then(async () => {
      this.hide();
      this.isBusy = true;
      await work().finally(() => (this.isBusy = false));
      this.restore();
    });
    this.turn = done.catch(() => undefined);
    return done;
  }

  close(): void {
    this.lines.close();
    process.stdin.destroy();
  }

  private hide(): void {
    if (!this.isWaiting || !this.isOpen) return;
    if (!this.isTyped) return void this.output.write('\n');
    moveCursor(this.output, 0, -this.lines.getCursorPos().rows);
    cursorTo(this.output, 0);
    clearScreenDown(this.output);
  }

  private restore(): void {
    if (!this.isWaiting || !this.isOpen) return;
    // Readline goes up by as many rows as the line had wrapped, and would erase what was just printed.
    if (this.isTyped) this.output.write('\n'.repeat(this.lines.getCursorPos().rows));
    this.lines.prompt(true);
  }
}
