// The page itself. Text from the transcript only ever becomes text nodes.

const $ = (selector) => document.querySelector(selector);
const audio = $("audio"), lines = $("#lines"), search = $("#search");
const MOST_UNDONE = 200;

let transcript = JSON.parse($("#transcript").textContent), downloaded = transcript;
const earlier = [], hues = new Map(), elements = new WeakMap(), segmentOf = new WeakMap();
const timeline = new Timeline($("#timeline"), transcript.duration, seek);
let timed = [], matches = [], match = -1, lit = null, editing = null, scrolledAt = -Infinity;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const options = (names) => names.map((name) => new Option(name, name));
const spansOf = (line) => line.querySelector("p").children;

function change(next) {
  if (next === transcript) return;
  if (earlier.push(transcript) > MOST_UNDONE) earlier.shift();
  transcript = next;
  show();
}

function undo() {
  editing?.close(false);
  if (earlier.length) transcript = earlier.pop(), show();
}

function show() {
  const names = speakersOf(transcript), turns = turnsOf(transcript);
  // The golden angle keeps any number of hues apart.
  for (const name of names) if (!hues.has(name)) hues.set(name, (215 + 137.5 * new Set(hues.values()).size) % 360);
  const wanted = transcript.segments.map(lineFor), kept = new Set(wanted);
  for (const line of [...lines.children]) if (!kept.has(line)) line.remove();
  let next = lines.firstElementChild;
  wanted.forEach((line, index) => {
    if (line === next) next = next.nextElementSibling;
    else lines.insertBefore(line, next);
    const { speaker } = transcript.segments[index];
    const first = speaker !== null && speaker !== transcript.segments[index - 1]?.speaker;
    line.classList.toggle("first", first);
    line.firstElementChild.hidden = !first;
  });
  if (wanted.length && !lines.querySelector('[tabindex="0"]')) wanted[0].tabIndex = 0;
  timed = transcript.segments
    .flatMap((segment) => wordsOf(segment).map(({ start, end }, index) => ({ start, end, segment, index })))
    .sort((a, b) => a.start - b.start);
  timeline.show(turns, hues);
  showSpeakers(names, turns);
  $("#undo").disabled = !earlier.length;
  showStatus();
  find();
  light();
}

function showStatus() {
  $("#status").textContent = transcript !== downloaded ? "Corrections not yet downloaded as JSON."
    : transcript.segments.length ? "" : "No speech was found.";
}

function lineFor(segment) {
  if (elements.has(segment)) return elements.get(segment);
  const dir = isRightToLeft(segment.text, segment.language ?? transcript.language) ? "rtl" : "ltr";
  const words = wordsOf(segment).map((word) => make("span", {}, word.word));
  const text = make("p", {}, ...words);
  if (segment.emotion) text.append(make("small", { className: "emotion", dir: "auto", title: "How the voice sounds" }, segment.emotion.label));
  const line = make("div", { className: "line", tabIndex: -1, dir },
    make("div", { className: "who" }, make("bdi", {}, segment.speaker ?? "")),
    make("time", {}, clock(segment.start).replace(/^00:/, "")),
    text,
    make("button", { tabIndex: -1 }, "Edit"));
  if (hues.has(segment.speaker)) line.style.setProperty("--hue", hues.get(segment.speaker));
  elements.set(segment, line);
  segmentOf.set(line, segment);
  return line;
}

function showSpeakers(names, turns) {
  const seconds = (own) => own.reduce((sum, turn) => sum + turn.end - turn.start, 0);
  const controls = () => [...document.querySelectorAll("#speakers :is(input, select)")];
  const focused = controls().indexOf(document.activeElement);
  $("#speakers").replaceChildren(...names.map((name) => {
    const own = seconds(turns.filter((turn) => turn.speaker === name));
    const share = `${Math.round((100 * own) / (seconds(turns) || 1))}%`;
    const input = make("input", { value: name, maxLength: 100, dir: "auto", ariaLabel: `Name of ${name}` });
    const merge = make("select", { ariaLabel: `Merge ${name} into`, disabled: names.length < 2 },
      new Option("Merge", ""), ...options(names.filter((other) => other !== name)));
    input.onchange = merge.onchange = ({ target }) => {
      const to = oneLine(target.value).trim();
      if (!to || to === name) return void (input.value = name);
      if (!names.includes(to)) hues.set(to, hues.get(name));
      editing?.close(true);
      // Later, so that a Tab which caused this has moved the focus.
      setTimeout(() => change(renamed(transcript, name, to)));
    };
    const item = make("li", {}, input, merge, make("div", { className: "bar" }),
      make("span", { className: "share" }, `${share} · ${clock(own).replace(/^00:/, "")}`));
    item.style.cssText = `--hue: ${hues.get(name)}; --share: ${share}`;
    return item;
  }));
  if (focused >= 0) controls().at(Math.min(focused, 2 * names.length - 2))?.focus();
}

function edit(line, word) {
  editing?.close(true);
  const segment = segmentOf.get(line), names = speakersOf(transcript);
  if (!line.isConnected) return;
  const area = make("textarea", { value: segment.text, rows: 3, ariaLabel: "Text" });
  const who = make("select", { ariaLabel: "Speaker", hidden: names.length < 2 }, ...options(names));
  const cancel = make("button", { type: "button", onclick: () => close(false) }, "Cancel");
  const form = make("form", {}, area, who, make("button", {}, "Save"), cancel);
  const covered = [...line.children].slice(2);
  who.value = segment.speaker;
  function close(keep) {
    const index = transcript.segments.indexOf(segment);
    editing = null;
    form.remove();
    covered.forEach((part) => (part.hidden = false));
    if (keep) change(corrected(transcript, index, area.value, who.value || segment.speaker));
    (lines.children[index] ?? lines.lastElementChild)?.focus();
  }
  form.onsubmit = (event) => (event.preventDefault(), close(true));
  form.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") close(false);
    else if (event.key === "Enter" && event.target === area) event.preventDefault(), close(true);
    event.stopPropagation();
  };
  editing = { close };
  covered.forEach((part) => (part.hidden = true));
  line.append(form);
  area.focus();
  if (word >= 0) {
    const texts = wordsOf(segment).map((one) => one.word), end = texts.slice(0, word + 1).join("").trim().length;
    area.setSelectionRange(end - texts[word].trim().length, end);
  }
}

function seek(time) {
  time = Math.min(Math.max(time, 0), transcript.duration);
  if (audio.src) audio.currentTime = time;
  scrolledAt = -Infinity;
  light(time, true);
}

function light(time = audio.src ? audio.currentTime : timeline.time, follow = !audio.paused) {
  timeline.point(time);
  let low = 0, high = timed.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timed[middle].start <= time + 0.005) low = middle + 1;
    else high = middle;
  }
  const word = timed[Math.max(low - 1, 0)], line = word && elements.get(word.segment);
  const span = low && time < word.end + 0.5 ? spansOf(line)[word.index] : null;
  if (span === lit && !audio.paused) return;
  lit?.classList.remove("now");
  (lit = span)?.classList.add("now");
  if (follow && !editing && performance.now() - scrolledAt > 4000) line?.scrollIntoView({ block: "nearest" });
}

function find() {
  const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  for (const span of matches.flat()) span.classList.remove("match", "chosen");
  const wanted = folded(search.value.trim());
  [matches, match] = [[], -1];
  for (const segment of wanted ? transcript.segments : []) {
    const texts = wordsOf(segment).map((word) => folded(word.word)), whole = texts.join("");
    for (let at = whole.indexOf(wanted); at >= 0; at = whole.indexOf(wanted, at + wanted.length)) {
      let end = 0;
      const spans = [...spansOf(elements.get(segment))].slice(0, texts.length);
      matches.push(spans.filter((_, n) => (end += texts[n].length) > at && end - texts[n].length < at + wanted.length));
    }
  }
  for (const span of matches.flat()) span.classList.add("match");
  $("#found").value = wanted ? `${matches.length} found` : "";
}

function nextMatch(step) {
  if (!matches.length) return;
  matches[match]?.forEach((span) => span.classList.remove("chosen"));
  match = (Math.max(match, step < 0 ? 0 : -1) + step + matches.length) % matches.length;
  matches[match].forEach((span) => span.classList.add("chosen"));
  $("#found").value = `${match + 1} of ${matches.length}`;
  const { line, word } = placeOf(matches[match][0]);
  seek(wordsOf(segmentOf.get(line))[word].start);
  makeCurrent(line);
}

function placeOf(target) {
  const line = target.closest(".line");
  return { line, word: line && target.matches("p span") ? [...spansOf(line)].indexOf(target) : -1 };
}

// One line at a time can be reached by Tab; the arrows reach the others.
function makeCurrent(line) {
  lines.querySelectorAll('.line[tabindex="0"]').forEach((other) => (other.tabIndex = -1));
  line.tabIndex = 0;
}

function play() {
  if (audio.src) audio.play().catch(() => {});
}

function download(format) {
  editing?.close(true);
  const href = URL.createObjectURL(new Blob([EXPORTS[format](transcript)], { type: "application/octet-stream" }));
  make("a", { href, download: `${document.title}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  if (format === "json") downloaded = transcript;
  showStatus();
}

function useSound(blob) {
  audio.src = blob ? URL.createObjectURL(blob) : "";
  if (!blob) audio.removeAttribute("src");
  audio.hidden = !blob;
  $("#choose").hidden = Boolean(blob);
}

function embeddedSound() {
  const text = $("#sound").textContent, parts = [], size = 1 << 20;
  $("#sound").remove();
  for (let at = 0; at < text.length; at += size) {
    const piece = atob(text.slice(at, at + size)), bytes = new Uint8Array(piece.length);
    for (let n = 0; n < piece.length; n++) bytes[n] = piece.charCodeAt(n);
    parts.push(bytes);
  }
  return parts.length ? new Blob(parts, { type: "audio/mpeg" }) : null;
}

lines.onclick = ({ target }) => {
  const { line, word } = placeOf(target), segment = segmentOf.get(line);
  if (word >= 0) seek(wordsOf(segment)[word].start);
  else if (target.matches("time")) seek(segment.start), play();
  else if (target.matches(".line > button")) edit(line, -1);
};
lines.ondblclick = ({ target }) => {
  const { line, word } = placeOf(target);
  if (word >= 0) edit(line, word);
};
lines.addEventListener("focusin", ({ target }) => makeCurrent(target.closest(".line")));
search.oninput = find;
search.onkeydown = (event) => {
  if (event.key === "Enter") nextMatch(event.shiftKey ? -1 : 1);
  if (event.key === "Escape") lines.querySelector('[tabindex="0"]')?.focus();
};
document.onkeydown = (event) => {
  const { target, key } = event, line = target.closest(".line"), modified = event.ctrlKey || event.metaKey;
  if (target.matches("input, select, audio") || event.altKey || (modified && key !== "z")) return;
  if (key === " " && target.matches("button, summary")) return;
  const current = line ?? lines.querySelector('[tabindex="0"]');
  const action = {
    " ": () => (audio.paused ? play() : audio.pause()),
    ArrowLeft: () => seek(timeline.time - 5),
    ArrowRight: () => seek(timeline.time + 5),
    ArrowUp: () => (line ? line.previousElementSibling : current)?.focus(),
    ArrowDown: () => (line ? line.nextElementSibling : current)?.focus(),
    Enter: line && (() => (seek(segmentOf.get(line).start), play())),
    e: current && (() => edit(current, -1)),
    "/": () => search.select(),
    z: modified && undo,
  }[key];
  if (action) event.preventDefault(), action();
};
$("#undo").onclick = undo;
$("#downloads").onclick = ({ target }) => target.dataset.format && download(target.dataset.format);
$("#choose input").onchange = ({ target }) => useSound(target.files[0]);
audio.onerror = () => {
  useSound(null);
  $("#status").textContent = "This browser cannot play that audio.";
};
audio.onseeked = () => light(audio.currentTime, true);
audio.onplay = function follow() {
  light();
  if (!audio.paused) requestAnimationFrame(follow);
};
for (const name of ["wheel", "touchmove"]) addEventListener(name, () => (scrolledAt = performance.now()), { passive: true });
addEventListener("beforeunload", (event) => (editing || transcript !== downloaded) && event.preventDefault());

$("#warnings").append(...transcript.warnings.map((warning) => make("p", {}, `Warning: ${warning}`)));
lines.lang = transcript.language ?? "";
useSound(embeddedSound());
show();
