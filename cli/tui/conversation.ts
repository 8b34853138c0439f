import { messageOf } from '#contracts/errors';
import { plain, styled } from '../render/terminal.ts';
import { splitLine } from '../repl/split-line.ts';
import { Session } from '../session.ts';
import { slashCommandNamed } from '../slash/catalogue.ts';
import { ConsentPoller } from '../tools/consent-poller.ts';
import type { Link } from './link.ts';

const LINES_KEPT = 2000;

interface Host {
  ask(question: string): Promise<string | undefined>;
  /** This is called when there is new output to show. */
  show(): void;
  changed(): void;
  /** Sends a question that was kept until consent was given. */
  send(question: string): Promise<void>;
}

/** Runs the TUI's slash commands, and keeps their output. */
export class Conversation {
  lines: string[] = [];
  isBusy = false;
  readonly consent: ConsentPoller;
  private turn = Promise.resolve();

  constructor(
    private readonly link: Link,
    private readonly host: Host,
  ) {
    this.consent = new ConsentPoller({
      say: this.say,
      status: () => link.place.client.workspaceServices({}),
      inTurn: (work) => this.inTurn(work),
      send: (question) => host.send(question),
    });
  }

  readonly say = (text: string): void => {
    this.lines = [...this.lines, ...text.split('\n')].slice(-LINES_KEPT);
    this.host.show();
  };

  run(line: string): Promise<void> {
    const [name = '', ...args] = splitLine(line);
    const ask = async (question: string): Promise<string | undefined> => {
      this.say(question);
      const answer = await this.host.ask('Answer');
      if (answer) this.say(styled('dim', `> ${answer}`));
      return answer;
    };
    return this.inTurn(async () => {
      this.say(`${this.lines.length > 0 ? '\n' : ''}${styled('cyan', line)}`);
      await this.link.connect({ start: false });
      const { place } = this.link;
      const session = new Session(args, { project: place.project, json: false });
      await slashCommandNamed(name.toLowerCase(), place.features).run(
        { ...place, say: this.say, ask, session, consent: this.consent },
        args,
      );
    });
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return (this.turn = this.turn.then(async () => {
      this.isBusy = true;
      await work().catch((error: unknown) => this.say(styled('red', plain(messageOf(error)))));
      this.isBusy = false;
      this.host.changed();
    }));
  }
}
