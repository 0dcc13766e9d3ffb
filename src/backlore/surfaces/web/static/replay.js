// Play a terminal's log back. One loop does all the work, so that no two fetches race.
import { fetched, pause } from "./parts.js";
import { Screen } from "./screen.js";

const LONGEST_PAUSE = 1500;
const [player, play, seek, clock, speed, skip, view, notes] = (
  ["player", "play", "seek", "clock", "speed", "skip", "screen", "notes"]
).map((id) => document.getElementById(id));
const { address } = player.dataset;
const masked = new Set();
let screen, stretch, index;
let time = 0;
let isPlaying = false;
let wanted = Math.max(0, Math.round(Number(new URLSearchParams(location.search).get("t")) * 1000) || 0);

function minutes(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

async function load(query) {
  const text = await fetched(`${address}&${query}`, "stretch");
  if (text === null) {
    setPlaying(false);
    return false;
  }
  [stretch, index] = [JSON.parse(text), 0];
  stretch.redacted.forEach((kind) => masked.add(kind.replaceAll("_", " ")));
  notes.textContent = `${masked.size ? `Masked: ${[...masked].join(", ")}.` : ""} ${stretch.degraded ?? ""}`;
  seek.max = stretch.duration;
  return true;
}

// Write all that was printed until `time`.
async function catchUp(mustDraw) {
  while (wanted === null) {
    for (let moment; (moment = stretch.moments[index])?.time <= time; index++) {
      if (moment.columns) screen.resize(moment.columns, moment.rows);
      screen.write(moment.text);
      mustDraw = true;
    }
    if (index < stretch.moments.length || !stretch.has_more) break;
    if (!(await load(`start=${stretch.next_start}`))) break;
  }
  if (mustDraw) screen.draw(view);
  if (wanted === null) seek.value = time;
  clock.textContent = seek.ariaValueText = `${minutes(time)} / ${minutes(stretch.duration)}`;
}

async function jump() {
  const target = wanted;
  wanted = null;
  if (!(await load(`at=${target}`))) return;
  [screen, time] = [new Screen(), Math.min(target, stretch.duration)];
  await catchUp(true);
  remember();
}

async function advance(elapsed) {
  const next = stretch.moments[index]?.time;
  if (next !== undefined) {
    time += elapsed * speed.value;
    if (skip.checked) time = Math.max(time, next - LONGEST_PAUSE);
    time = Math.min(time, stretch.duration);
    await catchUp(false);
  } else if (stretch.live || stretch.has_more) {
    await pause(500);
    await load(`start=${stretch.next_start}`);
  } else setPlaying(false);
}

function remember() {
  history.replaceState(null, "", time ? `${address}&t=${Math.round(time) / 1000}` : address);
}

function setPlaying(value) {
  if (value && stretch && !stretch.live && time >= stretch.duration) wanted ??= 0;
  if (value && !stretch) wanted ??= 0;
  isPlaying = value;
  play.textContent = value ? "Pause" : "Play";
  if (!value) remember();
}

play.addEventListener("click", () => setPlaying(!isPlaying));
seek.addEventListener("input", () => (wanted = Number(seek.value)));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not(#seek), select")) return;
  const step = { ArrowLeft: -5000, ArrowRight: 5000 }[event.key];
  if (step) wanted = Math.max(0, Math.round((wanted ?? time) + step));
  else if (event.key === " " && !event.target.matches("button")) setPlaying(!isPlaying);
  else return;
  event.preventDefault();
});

for (;;) {
  const began = performance.now();
  await pause(isPlaying ? 25 : 50);
  if (wanted !== null) await jump();
  else if (isPlaying && stretch) await advance(performance.now() - began);
}
