// The bar at the bottom: play, step, speed and the waveform.
import { useState } from "preact/hooks";
import { shortClock, type Transcript } from "../model/transcript";
import type { Playback } from "./playback";
import { IconButton, useUpdates } from "./ui";
import { Waveform } from "./Waveform";

export const STEP_SECONDS = 3;
const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 2];

function Time({ playback }: { playback: Playback }) {
  useUpdates(playback, "time jump");
  return (
    <span class="time">{`${shortClock(playback.time)} / ${shortClock(playback.duration)}`}</span>
  );
}

export function Player(props: { playback: Playback; transcript: Transcript; peaks: Uint8Array }) {
  const { playback } = props;
  const [isZoomed, setZoomed] = useState(false);
  useUpdates(playback, "state");
  const setSpeed = (speed: number) =>
    Object.assign(playback.audio, { playbackRate: speed, defaultPlaybackRate: speed });
  return (
    <footer class="player">
      <IconButton
        icon="rewind"
        label={`Back ${STEP_SECONDS} seconds`}
        onClick={() => playback.seek(playback.time - STEP_SECONDS)}
      />
      <IconButton
        icon={playback.isPlaying ? "pause" : "play"}
        label={playback.isPlaying ? "Pause" : "Play"}
        class="main"
        disabled={!playback.hasSound}
        onClick={() => playback.toggle()}
      />
      <IconButton
        icon="forward"
        label={`Forward ${STEP_SECONDS} seconds`}
        onClick={() => playback.seek(playback.time + STEP_SECONDS)}
      />
      <Time playback={playback} />
      <Waveform {...props} isZoomed={isZoomed} />
      <IconButton
        icon="zoom"
        label="Zoom in on the waveform"
        pressed={isZoomed}
        onClick={() => setZoomed(!isZoomed)}
      />
      <select
        aria-label="Speed"
        value={playback.audio.playbackRate}
        onChange={(event) => setSpeed(Number(event.currentTarget.value))}
      >
        {SPEEDS.map((speed) => (
          <option key={speed} value={speed}>{`${speed}×`}</option>
        ))}
      </select>
    </footer>
  );
}
