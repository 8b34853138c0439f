/** Matches advice for the command line or for a program, which is of no use on a page. */
const FOR_OTHERS = /"memory [a-z]|\s--[a-z]|^Over HTTP|expectedVersion/;

/** Rewrites the server's message as sentences for a person: "Type must be…", and not "type: must be…". */
export function inPlainWords(message: string): string {
  const sentences = message.replace(/ \("memory [^"]*"\)/g, '').split(/(?<=\.) (?=[A-Z"])|; (?=[a-z][\w.]*: )/);
  return sentences
    .filter((sentence, index) => index === 0 || !FOR_OTHERS.test(sentence))
    .map((sentence) =>
      sentence.replace(/^(?:\w+\.)*?([a-z][A-Za-z]*)(?:\.\d+)?: (?=(.))/, named).replace(/[^.?]$/, '$&.'),
    )
    .join(' ');
}

function named(_: string, field: string, next: string): string {
  const words = (field === 'cron' ? 'the schedule' : field).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return `${words[0]!.toUpperCase()}${words.slice(1)}${/[a-z]/.test(next) ? '' : ':'} `;
}
