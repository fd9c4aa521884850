// The screen on which a transcript is heard and corrected, in the app and in the one-file page.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { redo, redoDepth, undo, undoDepth } from "prosemirror-history";
import type { Editor } from "../editor/editor";
import { FindBar } from "./FindBar";
import { Player, STEP_SECONDS } from "./Player";
import type { Playback } from "./playback";
import { SpeakerDialog, Speakers } from "./Speakers";
import { counted, IconButton, Notice, useEvent, useUpdates } from "./ui";
import "./workspace.css";

const MOD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl+";
const KEYS = [
  ["Esc", "Play or pause"],
  [`${MOD}J`, `Back ${STEP_SECONDS} seconds`],
  [`${MOD}L`, `Forward ${STEP_SECONDS} seconds`],
  [`${MOD}Enter`, "Play from the caret"],
  [`${MOD}D`, "Next doubtful word"],
  [`${MOD}K`, "Give to a speaker"],
  [`${MOD}F`, "Find and replace"],
  ["Enter", "Split the paragraph"],
  ["Backspace", "Join paragraphs"],
];

interface Props {
  editor: Editor;
  playback: Playback;
  peaks: Uint8Array;
  /** The parts that the app and the page fill differently. */
  heading: ComponentChildren;
  actions: ComponentChildren;
  notices?: ComponentChildren;
  picture?: ComponentChildren;
  speakerActions?: (speaker: string) => ComponentChildren;
  underSpeakers?: ComponentChildren;
}

export function Workspace(props: Props) {
  const { editor, playback } = props;
  const sheet = useRef<HTMLDivElement>(null);
  const [finds, setFinds] = useState(0);
  const [isAssigning, setAssigning] = useState(false);
  const [isPanelOpen, setPanelOpen] = useState(false);
  useLayoutEffect(() => sheet.current!.replaceChildren(editor.view.dom), [editor]);
  useUpdates(editor, "pause");
  useUpdates(playback, "state");
  useEvent(playback, "time jump", ({ type }) => editor.showTime(playback.time, type === "jump"));
  // While it plays, a click only places the caret, so that a word can be mended in passing.
  useEvent<CustomEvent>(
    editor,
    "word",
    ({ detail }) => playback.isPlaying || playback.seek(detail, "time"),
  );
  useEvent<CustomEvent>(editor, "time", ({ detail }) => playback.play(detail));
  useEvent(editor, "speaker", () => setAssigning(true));

  const nextDoubt = () => {
    setPanelOpen(false);
    const time = editor.nextDoubt();
    if (time !== undefined) playback.seek(time - 1, "time");
  };
  const closeFind = () => {
    setFinds(0);
    editor.view.focus();
  };
  const commands: Record<string, () => void> = {
    j: () => playback.seek(playback.time - STEP_SECONDS, "time"),
    l: () => playback.seek(playback.time + STEP_SECONDS, "time"),
    enter: () => playback.play(editor.timeAt()),
    d: nextDoubt,
    k: () => setAssigning(true),
    f: () => setFinds(finds + 1),
  };
  useEvent<KeyboardEvent>(window, "keydown", (event) => {
    if (event.isComposing || event.altKey || event.shiftKey || document.querySelector("dialog"))
      return;
    const isInFind = event.target instanceof Element && event.target.closest(".find");
    const onEscape = isInFind ? closeFind : () => playback.toggle();
    // On a keyboard without Latin letters, the key's place counts.
    const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
    const isModified = MOD === "⌘" ? event.metaKey : event.ctrlKey;
    const command =
      key === "Escape" ? onEscape : isModified ? commands[key.toLowerCase()] : undefined;
    if (command) event.preventDefault();
    command?.();
  });

  const { transcript, doubts } = editor;
  return (
    <div class="workspace">
      <header class="bar">
        {props.heading}
        <div class="tools">
          <IconButton
            icon="undo"
            label="Undo"
            disabled={!undoDepth(editor.view.state)}
            onClick={() => editor.run(undo)}
          />
          <IconButton
            icon="redo"
            label="Redo"
            disabled={!redoDepth(editor.view.state)}
            onClick={() => editor.run(redo)}
          />
          <IconButton icon="search" label="Find and replace" onClick={commands.f!} />
          <button type="button" class="quiet" onClick={commands.k}>
            Speaker…
          </button>
          <IconButton
            icon="people"
            label="Speakers and help"
            class="narrow"
            pressed={isPanelOpen}
            onClick={() => setPanelOpen(!isPanelOpen)}
          />
          {props.actions}
        </div>
      </header>
      <div class="notices">
        {props.notices}
        {playback.hasFailed && (
          <Notice>The sound cannot be played. Press Play to try again.</Notice>
        )}
        {finds > 0 && <FindBar editor={editor} calls={finds} onClose={closeFind} />}
      </div>
      {props.picture && <div class="picture">{props.picture}</div>}
      <main>
        {!transcript.segments.length && (
          <p class="faint empty">There are no words. You can type some here.</p>
        )}
        <div class="sheet" ref={sheet} />
      </main>
      <aside class={isPanelOpen ? "open" : ""} aria-label="Speakers and help">
        <h2>Speakers</h2>
        <Speakers editor={editor} playback={playback} actions={props.speakerActions} />
        {props.underSpeakers}
        {(doubts.length > 0 || transcript.warnings.length > 0) && <h2>To check</h2>}
        {doubts.length > 0 && (
          <p class="row spread">
            <span>
              <span class="doubtful">{counted(doubts.length, "doubtful word")}</span>
            </span>
            <button type="button" onClick={nextDoubt}>
              Next
            </button>
          </p>
        )}
        {transcript.warnings.map((warning) => (
          <p key={warning} class="warning faint">
            {warning}
          </p>
        ))}
        <h2>Keys</h2>
        <dl class="keys">
          {KEYS.map(([key, does]) => (
            <div key={key}>
              <dt>{does}</dt>
              <dd>
                <kbd>{key}</kbd>
              </dd>
            </div>
          ))}
        </dl>
      </aside>
      <Player playback={playback} transcript={transcript} peaks={props.peaks} />
      {isAssigning && <SpeakerDialog editor={editor} onClose={() => setAssigning(false)} />}
    </div>
  );
}
