// A video's picture, which follows the sound. One that the browser cannot play is shown as stills.
import { useRef, useState } from "preact/hooks";
import type { Playback } from "../workspace/playback";
import { useEvent } from "../workspace/ui";

const [DRIFT_SECONDS, STILL_STEP] = [0.3, 0.25];

function Stills({ id, playback }: { id: string; playback: Playback }) {
  const now = () => Math.floor(playback.time / STILL_STEP) * STILL_STEP;
  const [time, setTime] = useState(now);
  const image = useRef<HTMLImageElement>(null);
  const follow = () => image.current?.complete && setTime(now());
  useEvent(playback, "time jump", follow);
  return (
    <img
      ref={image}
      src={`api/recordings/${id}/still?time=${time}`}
      alt="The video"
      onLoad={follow}
    />
  );
}

export function Picture({ id, playback }: { id: string; playback: Playback }) {
  const video = useRef<HTMLVideoElement>(null);
  const [canPlay, setCanPlay] = useState(true);
  const follow = () => {
    const element = video.current;
    if (!element?.readyState) return;
    const isOff =
      Math.abs(element.currentTime - playback.time) > (playback.isPlaying ? DRIFT_SECONDS : 0.01);
    if (isOff && !element.seeking) element.currentTime = playback.time;
    element.playbackRate = playback.audio.playbackRate;
    if (!playback.isPlaying) element.pause();
    else if (element.paused && !element.ended) element.play().catch(() => {});
  };
  useEvent(playback, "time jump state", follow);
  const check = () => {
    setCanPlay(Boolean(video.current?.videoWidth));
    follow();
  };
  if (!canPlay) return <Stills id={id} playback={playback} />;
  return (
    <video
      ref={video}
      src={`api/recordings/${id}/video`}
      muted
      playsInline
      aria-label="The video"
      onLoadedMetadata={check}
      onError={() => setCanPlay(false)}
    />
  );
}
