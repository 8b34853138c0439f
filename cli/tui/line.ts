import { oneLine } from '../render/terminal.ts';

const graphemesOf = (text: string): string[] =>
  Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);

/** Edits one line of input. `end` gets the text on Enter, and undefined on Escape. */
export class Line {
  before: string;
  after = '';

  constructor(
    readonly label: string,
    private readonly end: (text: string | undefined) => void,
    text = '',
    private readonly complete?: (text: string) => string | undefined,
  ) {
    this.before = text;
  }

  get text(): string {
    return this.before + this.after;
  }

  press(key: string): void {
    const [last = '', next = ''] = [graphemesOf(this.before).at(-1), graphemesOf(this.after)[0]];
    const [shorter, rest] = [this.before.slice(0, this.before.length - last.length), this.after.slice(next.length)];
    const edits: Record<string, [string, string] | undefined> = {
      '<backspace>': [shorter, this.after],
      '<left>': [shorter, last + this.after],
      '<right>': [this.before + next, rest],
      '<home>': ['', this.text],
      '<ctrl-a>': ['', this.text],
      '<end>': [this.text, ''],
      '<ctrl-e>': [this.text, ''],
      '<ctrl-u>': ['', this.after],
      '<ctrl-w>': [this.before.replace(/\S*\s*$/, ''), this.after],
      '<tab>': [this.complete?.(this.text) ?? this.text, ''],
    };
    if (key === '<enter>' || key === '<escape>') return this.end(key === '<enter>' ? this.text.trim() : undefined);
    if (/^<.+>$/.test(key)) [this.before, this.after] = edits[key] ?? [this.before, this.after];
    else this.before += oneLine(key) || ' ';
  }
}
