// Choosing a format and its options, with a preview. The server makes the file.
import { useEffect, useState } from "preact/hooks";
import { download } from "../formats/files";
import { Check, Dialog, Notice } from "../workspace/ui";
import { api, type Recording, request } from "./api";
import { useAttempt } from "./hooks";
import type { Saver } from "./saver";

const FORMATS = {
  Documents: { docx: "Word", txt: "Plain text", md: "Markdown", html: "Web page with the sound" },
  Subtitles: { srt: "SRT", vtt: "VTT" },
  "For analysis": {
    csv: "Excel (CSV)",
    tsv: "TSV",
    eaf: "ELAN",
    textgrid: "Praat TextGrid",
    rttm: "RTTM",
    json: "JSON",
  },
  Sound: { wav: "WAV, with hidden names bleeped" },
};
const WAIT_MILLISECONDS = 250;
const USUAL = {
  format: "docx",
  clean: false,
  redact: "",
  times: true,
  speaker_names: true,
  max_line_width: 42 as number | null,
  max_line_count: null as number | null,
  max_cps: null as number | null,
};

// For as long as the tab is open, so that a recording's formats all hide the same names.
const remembered = new Map<string, typeof USUAL>();

export function ExportDialog({
  recording,
  saver,
  onClose,
}: {
  recording: Recording;
  saver: Saver;
  onClose: () => void;
}) {
  const [options, setOptions] = useState(remembered.get(recording.id) ?? USUAL);
  const [preview, setPreview] = useState<{ name: string; text: string; notes: string[] }>();
  const [previewing, saving] = [useAttempt(), useAttempt()];
  const [path, body] = [
    `recordings/${recording.id}`,
    { ...options, max_line_width: options.max_line_width ?? undefined },
  ];
  const set = (change: Partial<typeof USUAL>) => setOptions({ ...options, ...change });
  useEffect(() => {
    remembered.set(recording.id, options);
    let isOver = false;
    const show = async () => {
      await saver.flush();
      const found = await api<typeof preview>(`${path}/preview`, body);
      if (!isOver) setPreview(found);
    };
    const timer = setTimeout(() => previewing.run(show), preview ? WAIT_MILLISECONDS : 0);
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [options]);
  const save = (event: Event) => {
    event.preventDefault();
    saving.run(async () => {
      await saver.flush();
      const response = await request(`${path}/export`, body, "POST", true);
      download(await response.blob(), JSON.parse(response.headers.get("X-Name")!));
    });
  };
  const number = (
    label: string,
    key: "max_line_width" | "max_line_count" | "max_cps",
    placeholder: string,
  ) => (
    <label class="field">
      {label}
      <input
        type="number"
        min={1}
        step="any"
        placeholder={placeholder}
        value={options[key] ?? ""}
        onInput={({ currentTarget }) =>
          set({ [key]: currentTarget.value ? currentTarget.valueAsNumber : null })
        }
      />
    </label>
  );
  const error = saving.error || previewing.error;
  return (
    <Dialog title="Export" wide onClose={onClose}>
      <div class="export">
        <form onSubmit={save}>
          <label class="field">
            Format
            <select
              value={options.format}
              onChange={(event) => set({ format: event.currentTarget.value })}
            >
              {Object.entries(FORMATS).map(([group, formats]) => (
                <optgroup key={group} label={group}>
                  {Object.entries(formats).map(([format, name]) => (
                    <option
                      key={format}
                      value={format}
                      disabled={format === "wav" && !recording.has_recording}
                    >
                      {name}
                    </option>
                  ))}
                </optgroup>
              ))}
            </select>
          </label>
          <Check checked={options.clean} onChange={(clean) => set({ clean })}>
            Remove fillers and stutters
          </Check>
          {["docx", "txt", "md"].includes(options.format) && (
            <Check checked={options.times} onChange={(times) => set({ times })}>
              Show times
            </Check>
          )}
          {options.format in FORMATS.Subtitles && (
            <>
              <Check
                checked={options.speaker_names}
                onChange={(isOn) => set({ speaker_names: isOn })}
              >
                Show speakers' names
              </Check>
              <div class="numbers">
                {number("Line width", "max_line_width", "42")}
                {number("Lines", "max_line_count", "2")}
                {number("Letters a second", "max_cps", "any")}
              </div>
            </>
          )}
          <label class="field">
            Names to hide
            <textarea
              rows={3}
              dir="auto"
              placeholder={"One to a line, such as\nAnna Meier=P1"}
              value={options.redact}
              onInput={(event) => set({ redact: event.currentTarget.value })}
            />
          </label>
          {error && <Notice>{error}</Notice>}
          {!error && (
            <div role="status">
              {preview?.notes.map((note) => (
                <p key={note} class="warning faint">
                  {note}
                </p>
              ))}
            </div>
          )}
          <button type="submit" class="primary" disabled={saving.isBusy}>
            {saving.isBusy ? "Writing…" : "Download"}
          </button>
        </form>
        <figure class={previewing.isBusy || error ? "stale" : ""}>
          <figcaption class="faint">
            <bdi>{preview?.name ?? "Preview"}</bdi>
          </figcaption>
          <textarea readOnly aria-label="Preview" value={preview?.text ?? ""} />
        </figure>
      </div>
    </Dialog>
  );
}
