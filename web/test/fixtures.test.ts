// The editor and the page's files against what Python gives: tests/formats/fixtures.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { history, undo } from "prosemirror-history";
import { type Command, EditorState, TextSelection } from "prosemirror-state";
import {
  assignSpeaker,
  insertText,
  joinParagraphs,
  renameSpeaker,
  splitParagraph,
} from "../src/editor/commands";
import { documentOf } from "../src/editor/document";
import { Reader } from "../src/editor/reader";
import { matchesOf } from "../src/editor/search";
import { FILES } from "../src/formats/files";
import type { Transcript } from "../src/model/transcript";

type Edit = [string, ...string[]];
type Case = { name: string; before?: Transcript; edit?: Edit; after?: Transcript; files: object };

const fixtures: { chat: Transcript; cases: Case[] } = JSON.parse(
  readFileSync("test/fixtures.json", "utf8"),
);

class Session {
  state: EditorState;
  reader: Reader;

  constructor(source: Transcript) {
    this.state = EditorState.create({ doc: documentOf(source), plugins: [history()] });
    this.reader = new Reader(source);
  }

  get transcript() {
    return this.reader.read(this.state.doc).transcript;
  }

  run(command: Command, from?: number, to = from) {
    if (from !== undefined)
      this.state = this.state.apply(
        this.state.tr.setSelection(TextSelection.create(this.state.doc, from, to)),
      );
    command(this.state, (tr) => {
      this.state = this.state.apply(tr);
    });
  }

  edit([kind, first, second]: Edit) {
    const text = kind === "type" ? this.reader.source.segments[Number(first)]!.text : first!;
    const { from = 1, to = 1 } = matchesOf(this.state.doc, { text, wholeWords: false })[0] ?? {};
    if (kind === "type") this.run(insertText(second!), from, to);
    if (kind === "enter") this.run(splitParagraph, from);
    if (kind === "backspace") this.run(joinParagraphs(-1), from);
    if (kind === "assign") this.run(assignSpeaker(second!), from, to);
    if (kind === "rename") this.run(renameSpeaker(first!, second!));
  }
}

const json = (transcript: Transcript) => JSON.parse(FILES.json(transcript));

for (const { name, before, edit, after, files } of fixtures.cases) {
  test(name, () => {
    const source = before ?? fixtures.chat;
    const session = new Session(source);
    if (edit) session.edit(edit);
    assert.deepEqual(json(session.transcript), after ?? source);
    for (const [format, text] of Object.entries(files)) {
      assert.equal(FILES[format as keyof typeof FILES](session.transcript), text);
    }
    session.run(undo);
    assert.deepEqual(json(session.transcript), source);
  });
}

test("any edits keep the text whole, the words in step with it, and can be undone", () => {
  let seed = 1;
  const random = (count: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  };
  const commands = [
    splitParagraph,
    joinParagraphs(-1),
    joinParagraphs(1),
    assignSpeaker("Di"),
    renameSpeaker("Bo", "Ann"),
  ];
  commands.push(...["", "", " ", "x", "new words. ", "a\nb", "—", "😀", "中文"].map(insertText));
  for (let round = 0; round < 200; round++) {
    const session = new Session(fixtures.chat);
    for (let step = 0; step < 12; step++) {
      const { doc } = session.state;
      const from = TextSelection.near(doc.resolve(random(doc.content.size))).from;
      const to = TextSelection.near(
        doc.resolve(Math.min(from + random(2) * random(40), doc.content.size)),
      ).from;
      session.run(commands[random(commands.length)]!, from, to);
      const { segments } = session.transcript;
      const letters = (text: string) => text.replace(/\s/g, "");
      assert.equal(
        letters(segments.map(({ text }) => text).join("")),
        letters(session.state.doc.textContent),
      );
      for (const { start, end, text, words, speaker } of segments) {
        assert.ok(start >= 0 && start <= end && text);
        assert.ok(
          !words.length ||
            words
              .map(({ word }) => word)
              .join("")
              .trim() === text,
        );
        assert.ok(
          words.every(
            (x) => x.speaker === speaker && start <= x.start && x.start <= x.end && x.end <= end,
          ),
        );
      }
    }
    for (let step = 0; step < 12; step++) session.run(undo);
    assert.deepEqual(json(session.transcript), fixtures.chat);
  }
});
