// What can be done to the document beside typing. Each command is one step of undo.
import { closeHistory } from "prosemirror-history";
import type { Node } from "prosemirror-model";
import { type Command, type EditorState, TextSelection, type Transaction } from "prosemirror-state";
import { isUnspaced, oneLine, spaceBetween } from "../model/text";
import { schema } from "./document";

/** A transaction that the history keeps apart from the typing before and after it. */
export const action = (state: EditorState) => closeHistory(state.tr).setMeta("action", true);

/** The space at a split stays at the end of the first part, so that joining gives the old text. */
function splitAt(tr: Transaction, position: number, isChosen: boolean): number {
  const $at = tr.doc.resolve(position);
  const at =
    position + ($at.parent.textContent.slice($at.parentOffset).match(/^\s*/)?.[0].length ?? 0);
  tr.split(at, 1, [{ type: schema.nodes.paragraph, attrs: { ...$at.parent.attrs, isChosen } }]);
  return at + 2;
}

function joinAt(tr: Transaction, border: number): void {
  const { nodeBefore, nodeAfter } = tr.doc.resolve(border);
  const [last, first] = [nodeBefore!.lastChild, nodeAfter!.firstChild];
  if (!last) {
    tr.delete(border - nodeBefore!.nodeSize, border); // An empty line takes no one's words.
    return;
  }
  tr.join(border);
  const isApart =
    first && !last.sameMarkup(first) && /\S$/.test(last.text!) && /^\S/.test(first.text!);
  if (isApart && spaceBetween(last.text!, first.text!))
    tr.insert(border - 1, schema.text(" ", first.marks));
}

export const splitParagraph: Command = (state, dispatch) => {
  const tr = action(state).deleteSelection();
  const start = splitAt(tr, tr.selection.from, true);
  dispatch?.(tr.setSelection(TextSelection.create(tr.doc, start)).scrollIntoView());
  return true;
};

/** Join with the paragraph before (-1) or after (1), if the caret stands at that end. */
export const joinParagraphs =
  (side: -1 | 1): Command =>
  (state, dispatch) => {
    const { empty, $from } = state.selection;
    if (!empty || $from.parentOffset !== (side < 0 ? 0 : $from.parent.content.size)) return false;
    const border = side < 0 ? $from.before() : $from.after();
    if (border === 0 || border === state.doc.content.size) return true;
    const tr = action(state);
    joinAt(tr, border);
    dispatch?.(tr.scrollIntoView());
    return true;
  };

/** The selection widened to whole words, and narrowed to its text. */
function wholeWords(doc: Node, { from, to }: { from: number; to: number }): [number, number] {
  const at = (position: number) =>
    position >= 0 && position < doc.content.size ? doc.textBetween(position, position + 1) : "";
  const isInWord = (position: number) => /\S/.test(at(position)) && !isUnspaced(at(position));
  while (from < to && !/\S/.test(at(from))) from++;
  while (from < to && !/\S/.test(at(to - 1))) to--;
  while (isInWord(from - 1) && isInWord(from)) from--;
  while (isInWord(to - 1) && isInWord(to)) to++;
  return [from, to];
}

/** Give the selected words, or without a selection the whole paragraph, to a speaker. */
export const assignSpeaker =
  (speaker: string): Command =>
  (state, dispatch) => {
    const tr = action(state);
    let [from, to] = wholeWords(state.doc, state.selection);
    const isPart = !state.selection.empty && from < to;
    if (!isPart) [from, to] = [state.selection.$anchor.start(1), state.selection.$anchor.end(1)];
    const [$from, $to] = [state.doc.resolve(from), state.doc.resolve(to)];
    if ($to.parent.textContent.slice($to.parentOffset).trim()) splitAt(tr, to, false);
    if ($from.parent.textContent.slice(0, $from.parentOffset).trim()) {
      splitAt(tr, from, false);
      [from, to] = [from + 2, to + 2];
    }
    tr.doc.nodesBetween(from, to, (_, position) => {
      tr.setNodeAttribute(position, "speaker", speaker);
      return false;
    });
    // Words that are moved to the speaker beside them become part of that turn.
    for (const border of isPart
      ? [tr.doc.resolve(to).after(1), tr.doc.resolve(from).before(1)]
      : []) {
      const { nodeBefore, nodeAfter } = tr.doc.resolve(border);
      if (
        nodeAfter &&
        nodeBefore?.attrs.speaker === nodeAfter.attrs.speaker &&
        !nodeAfter.attrs.isChosen
      )
        joinAt(tr, border);
    }
    dispatch?.(tr);
    return true;
  };

/** Taking another speaker's name merges the two. */
export const renameSpeaker =
  (from: string, to: string): Command =>
  (state, dispatch) => {
    const tr = action(state);
    state.doc.forEach((node, position) => {
      if (node.attrs.speaker === from) tr.setNodeAttribute(position, "speaker", to);
    });
    dispatch?.(tr);
    return true;
  };

/** Put in plain text, with a paragraph for each of its lines. */
export const insertText =
  (text: string): Command =>
  (state, dispatch) => {
    const tr = action(state);
    for (const [index, line] of text.split(/[\r\n]+/).entries()) {
      const start = index ? splitAt(tr, tr.selection.from, true) : undefined;
      if (start) tr.setSelection(TextSelection.create(tr.doc, start));
      tr.insertText(oneLine(line));
    }
    dispatch?.(tr.scrollIntoView());
    return true;
  };

/** Replace these ranges, which are in order. */
export const replaceRanges =
  (ranges: { from: number; to: number }[], text: string): Command =>
  (state, dispatch) => {
    const tr = action(state);
    for (const { from, to } of ranges.toReversed()) {
      const marks = tr.doc.nodeAt(from)?.marks;
      tr.replaceWith(from, to, text ? schema.text(oneLine(text), marks) : []);
    }
    dispatch?.(tr);
    return true;
  };
