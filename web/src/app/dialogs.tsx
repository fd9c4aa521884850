// Going back to an earlier version, and finding the speakers anew.
import { useEffect, useState } from "preact/hooks";
import { Dialog, Notice } from "../workspace/ui";
import { api } from "./api";
import { useAttempt } from "./hooks";
import { SPEAKER_COUNTS } from "./Options";

type Version = { id: number; saved: number; label: string };

export function VersionsDialog(props: {
  id: string;
  restore: (version: number) => Promise<void>;
  onClose: () => void;
}) {
  const [versions, setVersions] = useState<Version[]>([]);
  const attempt = useAttempt();
  useEffect(() => {
    attempt.run(() => api<Version[]>(`recordings/${props.id}/versions`).then(setVersions));
  }, []);
  return (
    <Dialog title="Versions" onClose={props.onClose}>
      <p class="faint">Restoring one loses nothing: your present text is kept as a version too.</p>
      {attempt.error && <Notice>{attempt.error}</Notice>}
      <ul class="card list">
        {versions.map(({ id, saved, label }) => (
          <li key={id}>
            <div class="grow">
              {label}
              <p class="faint">
                {new Date(1000 * saved).toLocaleString(undefined, {
                  dateStyle: "medium",
                  timeStyle: "short",
                })}
              </p>
            </div>
            <button
              type="button"
              aria-label={`Restore: ${label}`}
              onClick={() => attempt.run(() => props.restore(id).then(props.onClose))}
            >
              Restore
            </button>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

export function RedoSpeakersDialog(props: {
  redo: (count: string) => Promise<void>;
  onClose: () => void;
}) {
  const [count, setCount] = useState("2");
  const attempt = useAttempt();
  const submit = (event: Event) => {
    event.preventDefault();
    attempt.run(() => props.redo(count).then(props.onClose));
  };
  return (
    <Dialog title="Find the speakers again" onClose={props.onClose}>
      <form class="choices" onSubmit={submit}>
        <label class="field">
          How many people speak?
          <select value={count} onChange={(event) => setCount(event.currentTarget.value)}>
            {SPEAKER_COUNTS.map((x) => (
              <option key={x}>{x}</option>
            ))}
            <option value="auto">Work it out</option>
          </select>
        </label>
        <p class="faint">
          Your corrected words stay. The present speakers are kept under Versions.
        </p>
        {attempt.error && <Notice>{attempt.error}</Notice>}
        <div>
          <button type="submit" class="primary">
            Start
          </button>
        </div>
      </form>
    </Dialog>
  );
}
