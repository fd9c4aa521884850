// The app: the library, or one recording, by what follows the # of the address.
import { render } from "preact";
import { useState } from "preact/hooks";
import { Notice, useEvent, useUpdates } from "../workspace/ui";
import { api } from "./api";
import { useAttempt } from "./hooks";
import { Library } from "./Library";
import { RecordingScreen } from "./RecordingScreen";
import { uploads } from "./uploads";
import "./app.css";

function SignIn({ onDone }: { onDone: () => void }) {
  const attempt = useAttempt();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const key = new FormData(event.target as HTMLFormElement).get("key");
    attempt.run(() => api("sign-in", { key }).then(onDone));
  };
  return (
    <form class="card alone" onSubmit={submit}>
      <h1>Auricle</h1>
      <label class="field">
        The key that it was started with
        <input type="password" name="key" autoComplete="current-password" />
      </label>
      {attempt.error && <Notice>{attempt.error}</Notice>}
      <button type="submit" class="primary">
        Open the library
      </button>
    </form>
  );
}

function App() {
  const [state, setState] = useState<"open" | "locked" | "ended">("open");
  const [isDragging, setDragging] = useState(false);
  useUpdates(window, "hashchange");
  useEvent(window, "keyneeded", () => setState("locked"));
  useEvent(window, "beforeunload", (event) => uploads.isBusy && event.preventDefault());
  useEvent<DragEvent>(window, "dragover dragleave drop", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setDragging(event.type === "dragover");
    if (event.type === "drop") uploads.add([...event.dataTransfer.files]);
  });
  if (state === "locked") return <SignIn onDone={() => setState("open")} />;
  if (state === "ended") {
    return (
      <div class="card alone" role="status">
        <h1>Auricle has ended</h1>
        <p>You can close this tab. Whatever was in the queue goes on at the next start.</p>
      </div>
    );
  }
  const [, id, time] = location.hash.match(/^#([0-9a-f]{32})(?:\/([0-9.]+))?$/) ?? [];
  return (
    <>
      {id ? (
        <RecordingScreen key={id} id={id} time={time ? Number(time) : undefined} />
      ) : (
        <Library onQuit={() => setState("ended")} />
      )}
      {isDragging && <div class="dragging">Drop to add to the library</div>}
    </>
  );
}

render(<App />, document.getElementById("root")!);
