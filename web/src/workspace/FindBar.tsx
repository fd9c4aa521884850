// Find and replace.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { replaceRanges } from "../editor/commands";
import type { Editor } from "../editor/editor";
import { matchesOf } from "../editor/search";
import { Check, IconButton, useUpdates } from "./ui";

/** `calls` counts how often it was asked for, and each time its field gets the focus. */
export function FindBar({
  editor,
  calls,
  onClose,
}: {
  editor: Editor;
  calls: number;
  onClose: () => void;
}) {
  const [query, setQuery] = useState({ text: "", wholeWords: false });
  const [replacement, setReplacement] = useState("");
  const [position, setPosition] = useState(editor.view.state.selection.from);
  const field = useRef<HTMLInputElement>(null);
  useUpdates(editor, "pause");
  const { doc } = editor.view.state;
  const matches = useMemo(() => matchesOf(doc, query), [doc, query]);
  const current = Math.max(
    matches.findIndex(({ from }) => from >= position),
    0,
  );

  useLayoutEffect(() => {
    field.current!.focus();
    field.current!.select();
  }, [calls]);
  useLayoutEffect(() => editor.showMatches(matches, current), [matches, current]);
  useLayoutEffect(() => {
    if (matches[current]) editor.select(matches[current]);
  }, [query, position]);
  useEffect(() => () => editor.showMatches([], 0), []);

  const step = (by: number) =>
    setPosition(matches.at((current + by) % matches.length)?.from ?? position);
  const replace = (isAll: boolean) => {
    const found = matchesOf(editor.view.state.doc, query); // The text may have been typed in since.
    const chosen = found.find(({ from }) => from >= position) ?? found[0];
    if (!chosen) return;
    editor.run(replaceRanges(isAll ? found : [chosen], replacement));
    setPosition(chosen.from + replacement.length);
  };
  const press = (onEnter: (event: KeyboardEvent) => void) => (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.isComposing) onEnter(event);
  };
  return (
    <search class="find">
      <input
        ref={field}
        type="text"
        dir="auto"
        placeholder="Find"
        aria-label="Find"
        value={query.text}
        onInput={(event) => setQuery({ ...query, text: event.currentTarget.value })}
        onKeyDown={press((event) => step(event.shiftKey ? -1 : 1))}
      />
      <output>
        {query.text && (matches.length ? `${current + 1} of ${matches.length}` : "Not found")}
      </output>
      <IconButton
        icon="up"
        label="Previous match"
        disabled={!matches.length}
        onClick={() => step(-1)}
      />
      <IconButton
        icon="down"
        label="Next match"
        disabled={!matches.length}
        onClick={() => step(1)}
      />
      <input
        type="text"
        dir="auto"
        placeholder="Replace with"
        aria-label="Replace with"
        value={replacement}
        onInput={(event) => setReplacement(event.currentTarget.value)}
        onKeyDown={press(() => replace(false))}
      />
      <button type="button" onClick={() => replace(false)}>
        Replace
      </button>
      <button type="button" onClick={() => replace(true)}>
        Replace all
      </button>
      <Check
        checked={query.wholeWords}
        onChange={(wholeWords) => setQuery({ ...query, wholeWords })}
      >
        Whole words
      </Check>
      <IconButton icon="close" label="Close find" onClick={onClose} />
    </search>
  );
}
