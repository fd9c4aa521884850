// The text editor of one transcript.
import { chainCommands, deleteSelection, selectAll } from "prosemirror-commands";
import { closeHistory, history, isHistoryTransaction, redo, undo } from "prosemirror-history";
import { keymap } from "prosemirror-keymap";
import {
  type Command,
  EditorState,
  type PluginKey,
  TextSelection,
  type Transaction,
} from "prosemirror-state";
import { Decoration, EditorView } from "prosemirror-view";
import "prosemirror-view/style/prosemirror.css";
import type { Transcript } from "../model/transcript";
import { insertText, joinParagraphs, splitParagraph } from "./commands";
import { given, LABELS, labels, MATCHES, SPOKEN } from "./decorations";
import { documentOf } from "./document";
import { doubtfulWords, wordAtPosition, wordAtTime } from "./places";
import { Reader } from "./reader";
import type { Range } from "./search";

const PAUSE_MILLISECONDS = 400;
// After someone types or scrolls, the page does not follow the playback for this long.
const HANDS_OFF_MILLISECONDS = 4000;
const MOST_SHOWN_MATCHES = 1000;

const KEYS: Record<string, Command> = {
  Enter: splitParagraph,
  "Shift-Enter": splitParagraph,
  Backspace: chainCommands(deleteSelection, joinParagraphs(-1)),
  "Mod-Backspace": chainCommands(deleteSelection, joinParagraphs(-1)),
  Delete: chainCommands(deleteSelection, joinParagraphs(1)),
  "Mod-a": selectAll,
  "Mod-z": undo,
  "Mod-y": redo,
  "Shift-Mod-z": redo,
};

/**
 * Its events are "change" after each edit, "pause" once the typing has stopped, "word" for a click
 * in the text, and "speaker" and "time" for a click on a paragraph's name or time.
 */
export class Editor extends EventTarget {
  readonly view: EditorView;
  readonly reader: Reader;
  private timer = 0;
  private touched = -Infinity;
  private spoken?: Range;

  constructor(source: Transcript) {
    super();
    this.reader = new Reader(source);
    const plugins = [
      history({ depth: 1000 }),
      keymap(KEYS),
      labels(this.reader),
      given(MATCHES),
      given(SPOKEN),
    ];
    this.view = new EditorView(null, {
      state: EditorState.create({ doc: documentOf(source), plugins }),
      attributes: {
        role: "textbox",
        "aria-multiline": "true",
        "aria-label": "Transcript",
        lang: source.language ?? "",
      },
      scrollMargin: 80,
      scrollThreshold: 40,
      dispatchTransaction: (tr) => this.apply(tr),
      handlePaste: (_, event) =>
        this.run(insertText(event.clipboardData?.getData("text/plain") ?? "")),
      handleDrop: () => true, // Dragged words would keep the times of another place.
      handleDOMEvents: {
        mousedown: (_, event) => this.clickLabel(event),
        wheel: () => this.touch(),
        touchmove: () => this.touch(),
        keydown: (_, event) => event.key !== "Escape" && this.touch(),
      },
      handleClick: (_, position) => {
        this.emit("word", this.timeAt(position));
        return false;
      },
    });
  }

  get transcript(): Transcript {
    return this.reader.read(this.view.state.doc).transcript;
  }

  get doubts() {
    return doubtfulWords(this.placed);
  }

  private get placed() {
    return this.reader.read(this.view.state.doc).placed;
  }

  run(command: Command): boolean {
    return this.view.editable && command(this.view.state, this.view.dispatch, this.view);
  }

  setEditable(isEditable: boolean): void {
    this.view.setProps({ editable: () => isEditable });
  }

  /** When the word at a position is said; by default the one at the caret. */
  timeAt(position = this.view.state.selection.from): number {
    return wordAtPosition(this.placed, position)?.word.start ?? 0;
  }

  select({ from, to }: Range): void {
    const { tr, doc } = this.view.state;
    this.view.dispatch(tr.setSelection(TextSelection.create(doc, from, to)));
    this.reveal(from);
  }

  /** Select the next doubtful word, and give its time. */
  nextDoubt(): number | undefined {
    const doubts = this.doubts;
    const next = doubts.find(({ from }) => from >= this.view.state.selection.to) ?? doubts[0];
    if (next) this.select(next);
    this.view.focus();
    return next?.word.start;
  }

  showMatches(matches: Range[], current: number): void {
    const first = Math.max(current - MOST_SHOWN_MATCHES / 2, 0);
    const shown = matches.slice(first, first + MOST_SHOWN_MATCHES);
    this.decorate(
      MATCHES,
      shown.map(({ from, to }, n) =>
        Decoration.inline(from, to, { class: first + n === current ? "match current" : "match" }),
      ),
    );
  }

  /** Light the word that is said at `time`, and keep it in view unless the user is busy. */
  showTime(time: number, mustReveal: boolean): void {
    const word = wordAtTime(this.placed, time);
    if (word?.from !== this.spoken?.from || word?.to !== this.spoken?.to) {
      this.spoken = word;
      this.decorate(
        SPOKEN,
        word ? [Decoration.inline(word.from, word.to, { class: "spoken" })] : [],
      );
      if (word && performance.now() - this.touched > HANDS_OFF_MILLISECONDS) this.reveal(word.from);
    }
    const near = mustReveal
      ? (word ?? this.placed.find(({ segment }) => segment.end > time))
      : undefined;
    if (near) this.reveal(near.from);
  }

  destroy(): void {
    clearTimeout(this.timer);
    this.view.destroy();
  }

  private reveal(position: number): void {
    const scroller = this.view.dom.closest("main");
    if (!scroller) return;
    const [{ top, bottom }, box] = [
      this.view.coordsAtPos(position),
      scroller.getBoundingClientRect(),
    ];
    if (top < box.top + 20 || bottom > box.bottom - 40)
      scroller.scrollBy(0, top - box.top - box.height / 3);
  }

  /** Changing the page under an input method would end its composition. */
  private decorate(key: PluginKey, value: Decoration[] | true): void {
    if (!this.view.composing && !this.view.isDestroyed)
      this.view.dispatch(this.view.state.tr.setMeta(key, value));
  }

  private apply(tr: Transaction): void {
    let state = this.view.state.apply(tr);
    if (tr.getMeta("action")) state = state.apply(closeHistory(state.tr));
    this.view.updateState(state);
    if (!tr.docChanged) return;
    this.emit("change");
    clearTimeout(this.timer);
    this.timer = window.setTimeout(
      () => {
        this.decorate(LABELS, true);
        this.emit("pause");
      },
      tr.getMeta("action") || isHistoryTransaction(tr) ? 0 : PAUSE_MILLISECONDS,
    );
  }

  /** A paragraph's name and time are drawn by the style sheet, in the padding above its text. */
  private clickLabel(event: MouseEvent): boolean {
    const paragraph = event.target;
    if (!(paragraph instanceof HTMLParagraphElement) || event.button) return false;
    const box = paragraph.getBoundingClientRect();
    if (event.clientY - box.top > Number.parseFloat(getComputedStyle(paragraph).paddingTop))
      return false;
    event.preventDefault();
    const start = this.view.posAtDOM(paragraph, 0);
    this.select({ from: start, to: start });
    const isTime = event.clientX > box.left + box.width / 2 === (paragraph.dir !== "rtl");
    this.emit(isTime ? "time" : "speaker", this.timeAt(start));
    return true;
  }

  private touch(): false {
    this.touched = performance.now();
    return false;
  }

  private emit(type: string, detail?: number): void {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
