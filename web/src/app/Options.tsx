// The options for new recordings. Each is remembered as it is changed.
import { useEffect, useRef, useState } from "preact/hooks";
import { Check, IconButton, Notice } from "../workspace/ui";
import { api } from "./api";
import { useAttempt } from "./hooks";

interface Settings {
  language: string;
  speakers: string;
  vocabulary: string;
  denoise: boolean;
  voices: boolean;
  model: string;
}

export interface About {
  settings: Settings;
  voices: string[];
  languages: Record<string, string>;
  folder: string;
  bin_days: number;
}

export const SPEAKER_COUNTS = Array.from({ length: 20 }, (_, n) => String(n + 1));

export function Options({ about }: { about: About }) {
  const [settings, setSettings] = useState(about.settings);
  const [voices, setVoices] = useState(about.voices);
  const [attempt, storing] = [useAttempt(), useRef<Promise<unknown>>(Promise.resolve())];
  useEffect(() => setVoices(about.voices), [about]);
  const set = (change: Partial<Settings>) => {
    const changed = { ...settings, ...change };
    setSettings(changed);
    storing.current = storing.current.then(() =>
      attempt.run(() => api("settings", changed, "PUT")),
    );
  };
  const forget = (name: string) =>
    attempt.run(async () => {
      await api("forget-voice", { name });
      setVoices(voices.filter((other) => other !== name));
    });
  const languages = Object.entries(about.languages).sort(([, a], [, b]) => a.localeCompare(b));
  return (
    <aside class="options card" aria-label="Options">
      <h2>Options for new recordings</h2>
      {attempt.error && <Notice>{`Not saved: ${attempt.error}`}</Notice>}
      <label class="field">
        Language
        <select
          value={settings.language}
          onChange={(event) => set({ language: event.currentTarget.value })}
        >
          <option value="">Detect it</option>
          {languages.map(([code, name]) => (
            <option key={code} value={code}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <label class="field">
        Number of speakers
        <select
          value={settings.speakers}
          onChange={(event) => set({ speakers: event.currentTarget.value })}
        >
          <option value="auto">Work it out</option>
          {SPEAKER_COUNTS.map((count) => (
            <option key={count}>{count}</option>
          ))}
          <option value="off">Do not tell them apart</option>
        </select>
      </label>
      <label class="field">
        Names and terms
        <textarea
          rows={3}
          dir="auto"
          placeholder="One to a line, as you spell them"
          value={settings.vocabulary}
          onInput={(event) => set({ vocabulary: event.currentTarget.value })}
        />
      </label>
      <label class="field">
        Speech model
        <select
          value={settings.model}
          onChange={(event) => set({ model: event.currentTarget.value })}
        >
          <option value="auto">Accurate (2.5 GB download)</option>
          <option value="base">Small (0.3 GB, more errors)</option>
        </select>
      </label>
      <Check checked={settings.denoise} onChange={(denoise) => set({ denoise })}>
        Reduce noise first
      </Check>
      <Check checked={settings.voices} onChange={(isOn) => set({ voices: isOn })}>
        Name the voices that I have remembered
      </Check>
      {voices.length > 0 && (
        <ul class="voices" aria-label="Remembered voices">
          {voices.map((name) => (
            <li key={name}>
              <bdi>{name}</bdi>
              <IconButton
                icon="close"
                label={`Forget the voice of ${name}`}
                onClick={() => forget(name)}
              />
            </li>
          ))}
        </ul>
      )}
    </aside>
  );
}
