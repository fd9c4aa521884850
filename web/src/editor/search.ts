// Finding text in the document, whatever its case and accents.
import type { Node } from "prosemirror-model";
import { folded, isUnspaced } from "../model/text";

export type Range = { from: number; to: number };
export type Query = { text: string; wholeWords: boolean };

const foldedTexts = new WeakMap<Node, string>();
const isLetter = (character = "") => /[\p{L}\p{M}\p{N}]/u.test(character) && !isUnspaced(character);

export function matchesOf(doc: Node, query: Query): Range[] {
  const [wanted, found] = [folded(query.text), [] as Range[]];
  if (!wanted) return found;
  doc.forEach((paragraph, position) => {
    const text = foldedTexts.get(paragraph) ?? folded(paragraph.textContent);
    foldedTexts.set(paragraph, text);
    for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
      const end = at + wanted.length;
      if (query.wholeWords && (isLetter(text[at - 1]) || isLetter(text[end]))) continue;
      found.push({ from: position + 1 + at, to: position + 1 + end });
    }
  });
  return found;
}
