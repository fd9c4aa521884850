// The sound of one recording. Without any, it still has a position.

const TICK_MILLISECONDS = 60;

/** Its events are "time" as the position moves, "jump" when it is set, and "state" for all else. */
export class Playback extends EventTarget {
  readonly audio = new Audio();
  hasFailed = false;
  private position = 0;
  private until = Infinity;
  private timer = 0;

  constructor(public duration: number) {
    super();
    this.audio.preload = "metadata";
    // Subtitles end before their recording does.
    this.audio.addEventListener("durationchange", () => {
      if (Number.isFinite(this.audio.duration))
        this.duration = Math.max(duration, this.audio.duration);
      this.emit("time");
    });
    for (const type of ["play", "pause", "ratechange", "error", "emptied"]) {
      this.audio.addEventListener(type, () => {
        this.hasFailed = this.audio.error !== null;
        clearInterval(this.timer);
        if (this.isPlaying) this.timer = window.setInterval(() => this.tick(), TICK_MILLISECONDS);
        this.emit("state");
      });
    }
  }

  get hasSound(): boolean {
    return Boolean(this.audio.src);
  }

  get isPlaying(): boolean {
    return !this.audio.paused && !this.audio.error;
  }

  get time(): number {
    return this.position;
  }

  load(url: string): void {
    this.audio.src = url;
    this.audio.currentTime = this.position;
    this.emit("state");
  }

  seek(time: number, event: "jump" | "time" = "jump"): void {
    this.position = Math.min(Math.max(time, 0), this.duration);
    this.until = Infinity;
    if (this.hasSound) this.audio.currentTime = this.position;
    this.emit(event);
  }

  /** Play from `start`, or from where it is, up to `end`. */
  play(start?: number, end = Infinity): void {
    if (this.hasFailed) this.load(this.audio.src);
    if (start !== undefined) this.seek(start);
    this.until = end;
    // A failure is also an event, and an interrupted start is none.
    if (this.hasSound) this.audio.play().catch(() => {});
  }

  toggle(): void {
    if (this.isPlaying) this.audio.pause();
    else this.play();
  }

  close(): void {
    clearInterval(this.timer);
    this.audio.pause();
  }

  private tick(): void {
    this.position = this.audio.currentTime;
    if (this.position >= this.until) this.audio.pause();
    this.emit("time");
  }

  private emit(type: string): void {
    this.dispatchEvent(new Event(type));
  }
}
