import type { Place } from '#checkout/anchors/anchor';
import { plain } from '../render/terminal.ts';

/** An unescaped line break would start another workflow command, and a colon or comma another property. */
const escaped = (text: string, special: RegExp): string =>
  plain(text).replace(special, (mark) => encodeURIComponent(mark));

/** Returns the workflow command that makes GitHub Actions show a warning on these lines. */
export function workflowWarning({ path, startLine, endLine }: Place, title: string, message: string): string {
  const properties = Object.entries({ file: path, line: startLine, endLine, title }).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${escaped(String(value), /[%\r\n:,]/g)}`,
  );
  return `::warning ${properties.join(',')}::${escaped(message, /[%\r\n]/g)}`;
}
