import { hasCode, messageOf } from '#contracts/errors';
import { plain, styled } from '../render/terminal.ts';
import type { TabContext, Row, Tab, View } from './tab.ts';

/** Holds the state of one tab: its data, its page, and the selected row with its details. */
export class Listing {
  view?: View;
  /** The error of the last load, if it failed. */
  failure?: string;
  words = '';
  index = 0;
  detail = '';
  private cursors: string[] = [];
  private readings = 0;
  private finished = 0;
  private detailed?: Row;

  constructor(
    readonly tab: Tab,
    private readonly changed: () => void,
  ) {}

  get row(): Row | undefined {
    return this.view?.rows?.[this.index];
  }

  /** A search is not repeated on refresh, since each one is logged. */
  get isDue(): boolean {
    return this.finished === this.readings && !(this.words && (this.view ?? this.failure));
  }

  get page(): number {
    return this.cursors.length + 1;
  }

  /** The old data stays while the server is away. A reply is dropped if a later load has started. */
  async load(place: TabContext): Promise<void> {
    const reading = ++this.readings;
    try {
      const view = await this.tab.load(place, { words: this.words, cursor: this.cursors.at(-1) });
      if (reading !== this.readings) return;
      const kept = view.rows?.findIndex(({ key }) => key === this.row?.key) ?? -1;
      [this.view, this.failure] = [view, undefined];
      this.select(kept < 0 ? this.index : kept);
    } catch (error) {
      if (reading === this.readings && !(hasCode(error, 'unavailable') && this.view))
        [this.view, this.failure] = [undefined, plain(messageOf(error))];
      throw error;
    } finally {
      this.finished = Math.max(this.finished, reading);
      this.changed();
    }
  }

  select(index: number): void {
    this.index = Math.max(0, Math.min(index, (this.view?.rows?.length ?? 0) - 1));
    const { row } = this;
    if (row === this.detailed) return;
    if (row?.key !== this.detailed?.key) this.detail = '';
    this.detailed = row;
    const show = (text: string): void => {
      if (this.detailed !== row) return;
      this.detail = text;
      this.changed();
    };
    const detail = row?.detail() ?? '';
    if (typeof detail === 'string') this.detail = detail;
    else detail.then(show, (error: unknown) => show(styled('red', plain(messageOf(error)))));
  }

  search(words: string): void {
    [this.words, this.cursors] = [words, []];
    this.forget();
  }

  /** Returns false if there is no such page. */
  turn(direction: 'older' | 'newer'): boolean {
    const next = this.view?.nextCursor;
    if (direction === 'older' ? !next : this.cursors.length === 0) return false;
    if (direction === 'older') this.cursors.push(next!);
    else this.cursors.pop();
    this.forget();
    return true;
  }

  private forget(): void {
    this.view = this.failure = undefined;
    this.finished = ++this.readings;
    this.select(0);
  }
}
