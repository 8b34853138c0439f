import { hasCode, messageOf } from '#contracts/errors';
import { oneLine, styled } from '../render/terminal.ts';
import { offeredBy } from '../slash/catalogue.ts';
import type { SlashCommand } from '../slash/slash.ts';
import { Conversation } from './conversation.ts';
import { Line } from './line.ts';
import type { Link } from './link.ts';
import { Listing } from './listing.ts';
import type { Action } from './tab.ts';
import { queryTab, TABS } from './tabs/index.ts';

/** A key that repeats within this time counts as held down. It is longer than a keyboard's repeat delay. */
const HELD_MS = 700;
const STEPS: Record<string, number | undefined> = {
  j: 1,
  '<down>': 1,
  k: -1,
  '<up>': -1,
  g: -1e9,
  '<home>': -1e9,
  G: 1e9,
  '<end>': 1e9,
};
const PAGES: Record<string, number | undefined> = { '<page-down>': 1, ' ': 1, '<page-up>': -1 };
const TURNS: Record<string, number | undefined> = { '<tab>': 1, '<right>': 1, l: 1, '<shift-tab>': -1, '<left>': -1 };

/** Holds the TUI's state, and handles its keys. */
export class Screen {
  readonly listings: Listing[];
  listing: Listing;
  /** The overlay that is shown in place of the list, if any. */
  cover?: 'detail' | 'help' | 'conversation';
  /** The first visible line of a text. The view clamps it, and sets `pageLines`. */
  scroll = 0;
  pageLines = 1;
  line?: Line;
  /** The action that waits for the user to press `y`. */
  toConfirm?: Action;
  message = '';
  undo?: Action;
  readonly conversation: Conversation;
  onChange = (): void => undefined;
  private isActing = false;
  private last = { key: '', at: 0 };

  constructor(
    readonly link: Link,
    private readonly quit: () => void,
  ) {
    this.listings = TABS.map((tab) => new Listing(tab, () => this.onChange()));
    this.listing = this.listings[0]!;
    this.conversation = new Conversation(link, {
      ask: (label) => this.read(label),
      show: () => (this.show('conversation', Infinity), this.onChange()),
      changed: () => this.onChange(),
      send: (question) => this.search(this.queryListing, question),
    });
  }

  get actions(): Action[] {
    const { view, row, detail } = this.listing;
    if (this.cover && this.cover !== 'detail') return [];
    return [...((detail && row?.actions) || []), ...(view?.actions ?? []), ...(this.undo ? [this.undo] : [])];
  }

  /** The slash commands that the server offers, and that begin with what has been typed. */
  get suggestions(): SlashCommand[] {
    const typed = this.line?.label === '' ? this.line.text.toLowerCase().split(' ')[0]! : undefined;
    return typed ? offeredBy(this.link.place.features).filter(({ name }) => name.startsWith(typed)) : [];
  }

  private get queryListing(): Listing {
    return this.listings.find(({ tab }) => tab === queryTab)!;
  }

  tell(message: string): void {
    this.message = message;
    this.onChange();
  }

  /** This never throws, since a tab shows its own failure. */
  async refresh({ searchesToo = false } = {}): Promise<void> {
    const { listing, link } = this;
    const shown = listing.row?.key;
    await Promise.allSettled([link.count(), (searchesToo || listing.isDue) && listing.load(link.place)]);
    // The selected row has gone, as when somebody else decided it, so a confirmation must not apply to the next row.
    if (shown && listing === this.listing && listing.row?.key !== shown) {
      this.toConfirm = undefined;
      if (this.cover === 'detail') this.show(undefined);
    }
    this.onChange();
  }

  /**
   * Keys that arrive together were pasted or typed blind, so they trigger no action, and those after Enter are dropped.
   */
  pressAll(keys: string[]): void {
    for (const key of keys) {
      const isHeld = key === this.last.key && performance.now() - this.last.at < HELD_MS;
      this.last = { key, at: performance.now() };
      const decides =
        !this.line &&
        key !== '<ctrl-c>' &&
        (this.toConfirm ? [this.toConfirm] : this.actions.filter((action) => action.key === key)).length > 0;
      if (!decides || (keys.length === 1 && !isHeld)) this.press(key);
      if (key === '<enter>') return;
    }
  }

  private press(key: string): void {
    const { toConfirm } = this;
    this.message = '';
    this.toConfirm = undefined;
    if (key === '<ctrl-c>') this.quit();
    else if (this.line) this.line.press(key);
    else if (toConfirm) void (key.toLowerCase() === 'y' && this.act(toConfirm));
    else if (!this.move(key)) void this.command(key);
    this.onChange();
  }

  private move(key: string): boolean {
    const { listing, listings } = this;
    const steps = STEPS[key] ?? (PAGES[key] ?? 0) * this.pageLines;
    const tab = /^\d$/.test(key) ? Number(key) - 1 : TURNS[key] && listings.indexOf(listing) + TURNS[key];
    if (tab !== undefined) void this.open(listings.at(tab % listings.length)!);
    else if (steps === 0) return false;
    else if (this.cover || !listing.row) this.scroll += steps;
    else listing.select(listing.index + steps);
    return true;
  }

  private async command(key: string): Promise<void> {
    const { listing } = this;
    const action = this.actions.find((offered) => offered.key === key);
    if (action?.question) this.confirm(action);
    else if (action) await this.act(action);
    else if (key === '<escape>' && !this.cover && listing.words) await this.search(listing, '');
    else if (key === '<escape>' || ((key === 'q' || key === '<enter>') && this.cover)) this.show(undefined);
    else if (key === 'q') this.quit();
    else if (key === '<enter>' && listing.row) this.show('detail');
    else if (key === 'h' || key === '?') this.show('help');
    else if (key === 'r') await this.reconnect();
    else if (key === '/') await this.slash();
    else if (key === 's') await this.askForWords(listing.tab.searches ? listing : this.queryListing);
    else if ((key === 'n' || key === 'p') && listing.turn(key === 'n' ? 'older' : 'newer')) await this.open(listing);
  }

  /** Shows the row's details with the question, so that the user sees what they confirm. */
  private confirm(action: Action): void {
    this.toConfirm = action;
    if (this.listing.row && !this.cover) this.show('detail');
  }

  private show(cover: Screen['cover'], scroll = 0): void {
    [this.cover, this.scroll] = [cover, scroll];
  }

  private open(listing: Listing): Promise<void> {
    if (listing !== this.listing) this.undo = undefined;
    this.listing = listing;
    this.show(undefined);
    return this.refresh();
  }

  private read(label: string, text = '', complete?: () => string | undefined): Promise<string | undefined> {
    return new Promise((resolve) => {
      this.line = new Line(label, (typed) => ((this.line = undefined), resolve(typed)), text, complete);
      this.onChange();
    });
  }

  private async slash(): Promise<void> {
    if (this.conversation.isBusy) return this.tell('A command is still running.');
    const line = await this.read('', '/', () =>
      this.line?.text.includes(' ') ? undefined : this.suggestions.map(({ name }) => `${name} `)[0],
    );
    if (line === '/help') this.show('help');
    else if (line && line !== '/')
      await (line.startsWith('/') ? this.conversation.run(line) : this.search(this.queryListing, line));
    await this.refresh();
  }

  private async askForWords(listing: Listing): Promise<void> {
    const words = await this.read(listing.tab.searches!);
    if (words !== undefined) await this.search(listing, words);
  }

  private async search(listing: Listing, words: string): Promise<void> {
    const { consent, say } = this.conversation;
    consent.forget(words);
    listing.search(words);
    this.listing = listing;
    this.show(undefined);
    this.onChange();
    await listing.load(this.link.place).catch((error: unknown) => {
      if (!hasCode(error, 'enrollment_required')) return;
      listing.search('');
      consent.keep(words);
      say('Your question is kept, and will be sent once /tools-connect has succeeded.');
    });
  }

  private async act(action: Action): Promise<void> {
    if (this.isActing) return;
    this.isActing = true;
    await this.reporting(async () => {
      const { said, undo } = await action.run();
      this.show(undefined);
      await this.refresh({ searchesToo: true });
      this.undo = undo;
      return said;
    });
    this.isActing = false;
  }

  private reconnect(): Promise<void> {
    return this.reporting(async () => {
      await this.link.connect({ start: true });
      await this.refresh({ searchesToo: true });
      return '';
    });
  }

  private async reporting(work: () => Promise<string>): Promise<void> {
    this.tell(styled('dim', 'Working…'));
    this.tell(await work().then(oneLine, (error: unknown) => styled('red', oneLine(messageOf(error)))));
  }
}
