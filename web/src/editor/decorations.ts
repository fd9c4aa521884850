// What is drawn over the text: each paragraph's time and colour, doubts, matches, the spoken word.
import type { Node } from "prosemirror-model";
import { Plugin, PluginKey } from "prosemirror-state";
import { ReplaceStep } from "prosemirror-transform";
import { Decoration, DecorationSet } from "prosemirror-view";
import { isRightToLeft } from "../model/text";
import { type Segment, shortClock, type Transcript } from "../model/transcript";
import { doubtfulWords } from "./places";
import type { Reader } from "./reader";

/** As a transaction's meta, it has the labels and the doubts worked out anew. */
export const LABELS = new PluginKey<DecorationSet>("labels");
/** As metas, these take the decorations to show. */
export const MATCHES = new PluginKey<DecorationSet>("matches");
export const SPOKEN = new PluginKey<DecorationSet>("spoken");

const HUES = [225, 20, 155, 300, 85, 190, 345, 55];

/** Each speaker who has words, with the hue of their colour. */
export function huesOf({ segments }: Transcript): Map<string, number> {
  const names = new Set(segments.flatMap(({ speaker }) => speaker ?? []));
  return new Map(
    [...names].map((name, n) => [name, HUES[n % HUES.length]! + 13 * Math.floor(n / HUES.length)]),
  );
}

function labelsOf(doc: Node, reader: Reader): DecorationSet {
  const { transcript, placed } = reader.read(doc);
  const hues = huesOf(transcript);
  const firsts = new Map<number, Segment>(placed.toReversed().map((x) => [x.paragraph, x.segment]));
  const found = doubtfulWords(placed).map(({ from, to }) =>
    Decoration.inline(from, to, { class: "doubtful" }),
  );
  doc.forEach((node, position) => {
    const first = firsts.get(position);
    const attributes = {
      "data-time": first
        ? [first.emotion?.label, shortClock(first.start)].filter(Boolean).join(" · ")
        : "",
      dir: isRightToLeft(node.textContent, first?.language ?? transcript.language) ? "rtl" : "ltr",
      style: `--hue: ${hues.get(node.attrs.speaker) ?? HUES[0]}`,
    };
    found.push(Decoration.node(position, position + node.nodeSize, attributes));
  });
  return DecorationSet.create(doc, found);
}

/** Typing only moves them along, which is quick; the editor has them redone in the next pause. */
export const labels = (reader: Reader) =>
  new Plugin<DecorationSet>({
    key: LABELS,
    state: {
      init: (_, { doc }) => labelsOf(doc, reader),
      apply(tr, set, before) {
        const isTyping =
          tr.doc.childCount === before.doc.childCount &&
          tr.steps.every((step) => step instanceof ReplaceStep);
        return tr.getMeta(LABELS) || !isTyping
          ? labelsOf(tr.doc, reader)
          : set.map(tr.mapping, tr.doc);
      },
    },
    props: { decorations: (state) => LABELS.getState(state) },
  });

export const given = (key: PluginKey<DecorationSet>) =>
  new Plugin<DecorationSet>({
    key,
    state: {
      init: () => DecorationSet.empty,
      apply(tr, set) {
        const decorations: Decoration[] | undefined = tr.getMeta(key);
        return decorations
          ? DecorationSet.create(tr.doc, decorations)
          : set.map(tr.mapping, tr.doc);
      },
    },
    props: { decorations: (state) => key.getState(state) },
  });
