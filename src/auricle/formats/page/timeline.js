// Who talks when: a lane for each speaker, and a needle at the playing time.

class Timeline {
  constructor(element, duration, seek) {
    Object.assign(this, { element, duration, turns: [], hues: new Map() });
    element.setAttribute("aria-valuemax", Math.round(duration));
    element.onclick = (event) => {
      const box = element.getBoundingClientRect();
      seek((duration * (event.clientX - box.left)) / box.width);
    };
    element.onkeydown = (event) => {
      const time = { Home: 0, End: duration, PageUp: this.time + 60, PageDown: this.time - 60 }[event.key];
      if (time !== undefined) seek(time), event.preventDefault();
    };
    new ResizeObserver(() => this.draw()).observe(element);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
    this.point(0);
  }

  show(turns, hues) {
    Object.assign(this, { turns, hues });
    this.draw();
  }

  point(time) {
    this.time = time;
    this.element.lastElementChild.style.left = `calc(${Math.min(time / (this.duration || 1), 1)} * (100% - 2px))`;
    this.element.setAttribute("aria-valuenow", Math.round(time));
    this.element.setAttribute("aria-valuetext", clock(time));
  }

  draw() {
    const canvas = this.element.firstElementChild, pen = canvas.getContext("2d");
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const lanes = [...new Set(this.turns.map((turn) => turn.speaker))];
    const lane = canvas.height / lanes.length, scale = canvas.width / this.duration;
    const lightness = getComputedStyle(canvas).getPropertyValue("--lightness");
    for (const { start, end, speaker } of this.turns) {
      pen.fillStyle = `hsl(${this.hues.get(speaker) ?? 215} 68% ${lightness})`;
      pen.fillRect(start * scale, (lanes.indexOf(speaker) + 0.1) * lane, (end - start) * scale, 0.8 * lane);
    }
  }
}
