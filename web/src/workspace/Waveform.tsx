// The recording's waveform in its speakers' colours, with a lane for each one's turns.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { huesOf } from "../editor/decorations";
import { shortClock, type Transcript } from "../model/transcript";
import type { Playback } from "./playback";
import { useEvent, useUpdates } from "./ui";

const PEAKS_A_SECOND = 20;
const ZOOMED_SECONDS = 40;
const [BAR, LANE, MOST_LANES] = [3, 3, 5];
const STEPS: Record<string, number> = {
  ArrowLeft: -5,
  ArrowRight: 5,
  PageDown: -60,
  PageUp: 60,
  Home: -Infinity,
  End: Infinity,
};
const DARK = matchMedia("(prefers-color-scheme: dark)");

function draw(
  canvas: HTMLCanvasElement,
  transcript: Transcript,
  peaks: Uint8Array,
  start: number,
  seconds: number,
) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d")!;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const hues = huesOf(transcript);
  const colourOf = (speaker: string | null) =>
    hues.has(speaker ?? "")
      ? `hsl(${hues.get(speaker!)} 62% ${DARK.matches ? 66 : 50}%)`
      : "#8a8f9a";
  const lanes = new Map([...hues.keys()].map((name, n) => [name, n % MOST_LANES]));
  const top = height - (LANE + 1) * Math.min(lanes.size, MOST_LANES) - 2;
  const count = Math.floor(width / BAR);
  const owners = Array<string | null>(count).fill(null);
  for (const turn of transcript.turns.length ? transcript.turns : transcript.segments) {
    const [left, right] = [
      ((turn.start - start) / seconds) * width,
      ((turn.end - start) / seconds) * width,
    ];
    if (right < 0 || left > width || turn.speaker === null) continue;
    owners.fill(turn.speaker, Math.max(Math.round(left / BAR), 0), Math.round(right / BAR));
    pen.fillStyle = colourOf(turn.speaker);
    pen.fillRect(
      left,
      top + 2 + (LANE + 1) * (lanes.get(turn.speaker) ?? 0),
      Math.max(right - left, 0.5),
      LANE,
    );
  }
  const levels = owners.map((_, n) => {
    const [from, to] = [n, n + 1].map((x) =>
      Math.floor((start + (x / count) * seconds) * PEAKS_A_SECOND),
    );
    const own = peaks.subarray(from, Math.max(to!, from! + 1));
    return (own.reduce((sum, peak) => sum + peak * peak, 0) / Math.max(own.length, 1)) ** 0.75;
  });
  const largest = Math.max(...levels, 1);
  for (const [n, level] of levels.entries()) {
    const size = Math.max((level / largest) * top, 1);
    pen.fillStyle = colourOf(owners[n] ?? null);
    pen.fillRect(n * BAR, (top - size) / 2, BAR - 1, size);
  }
}

export function Waveform(props: {
  playback: Playback;
  transcript: Transcript;
  peaks: Uint8Array;
  isZoomed: boolean;
}) {
  const { playback, transcript, peaks } = props;
  const [canvas, [looks, setLooks]] = [useRef<HTMLCanvasElement>(null), useState(0)];
  useUpdates(playback, "time jump");
  useEvent(window, "resize", () => setLooks(looks + 1));
  useEvent(DARK, "change", () => setLooks(looks + 1));
  const seconds = Math.max(
    props.isZoomed ? Math.min(ZOOMED_SECONDS, playback.duration) : playback.duration,
    0.001,
  );
  const start = Math.min(
    Math.floor(playback.time / seconds) * seconds,
    Math.max(playback.duration - seconds, 0),
  );
  useLayoutEffect(
    () => draw(canvas.current!, transcript, peaks, start, seconds),
    [transcript, peaks, start, seconds, looks],
  );

  const point = (event: PointerEvent) => {
    const box = canvas.current!.getBoundingClientRect();
    const isDrag = event.type === "pointermove";
    if (event.buttons === 1 && !(isDrag && props.isZoomed))
      playback.seek(start + ((event.clientX - box.left) / box.width) * seconds);
  };
  const press = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    if (step === undefined && event.key !== " ") return;
    event.preventDefault();
    if (step === undefined) playback.toggle();
    else playback.seek(playback.time + step);
  };
  return (
    <div
      class="waveform"
      role="slider"
      tabIndex={0}
      aria-label="Position"
      aria-valuemin={0}
      aria-valuemax={Math.round(playback.duration)}
      aria-valuenow={Math.floor(playback.time)}
      aria-valuetext={shortClock(playback.time)}
      onPointerDown={point}
      onPointerMove={point}
      onKeyDown={press}
    >
      <canvas ref={canvas} />
      <div class="needle" style={{ left: `${(100 * (playback.time - start)) / seconds}%` }} />
    </div>
  );
}
