// A terminal's screen: as much of xterm as shells, build tools and full-screen programs use.

const PALETTE = [
  "#3b4048", "#f2777a", "#8fd19e", "#ecc576", "#7fb2f7", "#d3a4f5", "#6fd0d8", "#d9dde3",
  "#8b939e", "#ff9a9c", "#b0eabb", "#ffe09a", "#a5cbff", "#e6c4ff", "#9be9ef", "#ffffff",
];
const TOKEN = /\x1b\[([0-?]*)[ -/]*([@-~]?)|\x1b([ -/]*[0-~]?)|([\x00-\x1f\x7f-\x9f])|[^\x00-\x1f\x7f-\x9f]+/g;
const DOUBLE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\u{20000}-\u{3fffd}]/u;
const COMBINING = /[\p{Mn}\p{Me}\u200b-\u200d]/u;
const LINE_DRAWING = { j: "┘", k: "┐", l: "┌", m: "└", n: "┼", q: "─", t: "├", u: "┤", v: "┴", w: "┬", x: "│" };
const ON = { 1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "inverse", 9: "struck" };
const OFF = { 22: ["bold", "dim"], 23: ["italic"], 24: ["underline"], 27: ["inverse"], 29: ["struck"], 39: ["fore"], 49: ["back"] };
const PLAIN = {};
const BLANK = { text: " ", pen: PLAIN };
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function colour(index = 0) {
  if (index < 16) return PALETTE[index];
  const level = (n) => (n % 6 ? 55 + 40 * (n % 6) : 0);
  const cube = [36, 6, 1].map((place) => level(Math.floor((index - 16) / place)));
  return `rgb(${index < 232 ? cube : Array(3).fill(8 + 10 * (index - 232))})`;
}

export class Screen {
  constructor(columns = 120, rows = 30) {
    Object.assign(this, { lines: [], x: 0, y: 0, pen: PLAIN, saved: [0, 0], main: null, drawsLines: false });
    this.resize(columns, rows);
  }

  resize(columns, rows) {
    [columns, rows] = [clamp(columns, 2, 500), clamp(rows, 1, 200)];
    if (columns === this.columns && rows === this.rows) return;
    for (; this.y >= rows; this.y--) this.lines.shift();
    this.lines = Array.from({ length: rows }, (_, y) => this.lines[y] ?? []);
    Object.assign(this, { columns, rows, top: 0, bottom: rows - 1 });
  }

  write(text) {
    for (const [whole, parameters, final, escape, control] of text.matchAll(TOKEN)) {
      if (parameters !== undefined) this.#sequence(parameters, final);
      else if (escape !== undefined) this.#escape(escape);
      else if (control) this.#control(control);
      else for (const character of whole) this.#put(character);
    }
  }

  draw(element) {
    const nodes = [];
    for (const line of this.lines) {
      let span, pen;
      for (const cell of Array.from(line.slice(0, this.columns), (each) => each ?? BLANK)) {
        if (!cell.text) continue;
        if (cell.pen !== pen || cell.isDouble) nodes.push((span = styled(cell)));
        pen = cell.isDouble ? null : cell.pen;
        span.firstChild.appendData(cell.text);
      }
      nodes.push("\n");
    }
    const fragment = new DocumentFragment();
    for (const node of nodes) fragment.append(node);
    element.replaceChildren(fragment);
  }

  #put(character) {
    const isRare = character > "\u02ff";
    if (isRare && COMBINING.test(character)) {
      const cell = this.lines[this.y][this.x - 1];
      if (cell?.text) this.lines[this.y][this.x - 1] = { ...cell, text: cell.text + character };
      return;
    }
    const isDouble = isRare && DOUBLE.test(character);
    if (this.x + isDouble >= this.columns) {
      this.x = 0;
      this.#down();
    }
    const text = (this.drawsLines && LINE_DRAWING[character]) || character;
    this.lines[this.y][this.x++] = { text, pen: this.pen, isDouble };
    if (isDouble) this.lines[this.y][this.x++] = { text: "", pen: this.pen };
    this.last = character;
  }

  #down() {
    if (this.y === this.bottom) this.#scroll(this.top, 1);
    else this.y = Math.min(this.y + 1, this.rows - 1);
  }

  // Upwards; downwards for a negative count.
  #scroll(from, count) {
    if (from < this.top || from > this.bottom) return;
    for (let n = Math.min(Math.abs(count), this.rows); n; n--) {
      this.lines.splice(count > 0 ? from : this.bottom, 1);
      this.lines.splice(count > 0 ? this.bottom : from, 0, []);
    }
  }

  #control(character) {
    if (character === "\r") this.x = 0;
    else if (character === "\b") this.#go(Math.min(this.x, this.columns - 1) - 1, this.y);
    else if (character === "\t") this.#go((this.x | 7) + 1, this.y);
    else if ("\n\v\f".includes(character)) {
      // Output that came through a pipe has no carriage returns; full-screen programs mean it.
      if (!this.main) this.x = 0;
      this.#down();
    }
  }

  #escape(name) {
    if (name === "7") this.saved = [this.x, this.y];
    else if (name === "8") this.#go(...this.saved);
    else if (name === "D") this.#down();
    else if (name === "E") this.write("\r\n");
    else if (name === "M") this.y === this.top ? this.#scroll(this.top, -1) : this.#go(this.x, this.y - 1);
    else if (name === "c") Object.assign(this, new Screen(this.columns, this.rows));
    else if (name[0] === "(") this.drawsLines = name === "(0";
  }

  #go(x, y) {
    [this.x, this.y] = [clamp(x, 0, this.columns - 1), clamp(y, 0, this.rows - 1)];
  }

  #erase(y, from, to) {
    const cell = this.pen.back ? { text: " ", pen: { back: this.pen.back } } : undefined;
    const line = this.lines[y];
    for (let x = from; x < Math.min(to, cell ? this.columns : line.length); x++) line[x] = cell;
  }

  #alternate(isOn) {
    if (isOn === !!this.main) return;
    const { lines, x, y } = this.main ?? { lines: [], x: 0, y: 0 };
    this.main = isOn ? { lines: this.lines, x: this.x, y: this.y } : null;
    this.lines = this.lines.map((_, row) => lines[row] ?? []);
    this.#go(x, y);
  }

  #sequence(parameters, final) {
    if (/^[<-?]/.test(parameters)) {
      if (/[?;](1049|1047|47)(;|$)/.test(parameters) && /[hl]/.test(final)) this.#alternate(final === "h");
      return;
    }
    if (final === "m") return this.#style(parameters);
    const [first, second] = parameters.split(";").map((each) => parseInt(each) || 0);
    const { x, y, columns, rows } = this;
    const n = clamp(first, 1, 500);
    const moves = {
      A: [x, y - n], B: [x, y + n], C: [x + n, y], D: [x - n, y], E: [0, y + n], F: [0, y - n],
      G: [n - 1, y], d: [x, n - 1], H: [(second || 1) - 1, n - 1], f: [(second || 1) - 1, n - 1], u: this.saved,
    };
    if (moves[final]) this.#go(...moves[final]);
    else if (final === "K" || (final === "J" && first < 3)) {
      this.#erase(y, first ? 0 : x, first === 1 ? x + 1 : columns);
      for (let row = 0; final === "J" && row < rows; row++) {
        if ([row > y, row < y, true][first]) this.#erase(row, 0, columns);
      }
    } else if (final === "X") this.#erase(y, x, x + n);
    else if (final === "P") this.lines[y].splice(x, n);
    else if (final === "@") this.lines[y] = this.lines[y].toSpliced(x, 0, ...Array(n)).slice(0, columns);
    else if (final === "L" || final === "M") this.#scroll(y, final === "M" ? n : -n);
    else if (final === "S" || final === "T") this.#scroll(this.top, final === "S" ? n : -n);
    else if (final === "b" && this.last) this.write(this.last.repeat(n));
    else if (final === "s") this.saved = [x, y];
    else if (final === "r") {
      this.top = Math.min(n, rows) - 1;
      this.bottom = clamp((second || rows) - 1, this.top, rows - 1);
      this.#go(0, 0);
    }
  }

  #style(parameters) {
    const plain = parameters.replace(/\b4:0/g, "24").replace(/\b4:\d/g, "4").replaceAll("::", ":");
    const codes = plain.split(/[;:]/).map(Number);
    let pen = { ...this.pen };
    while (codes.length) {
      const code = codes.shift();
      const side = (code >= 40 && code < 50) || code >= 100 ? "back" : "fore";
      if (!code) pen = {};
      else if (ON[code]) pen[ON[code]] = true;
      else if (OFF[code]) OFF[code].forEach((name) => delete pen[name]);
      else if (code === 38 || code === 48 || code === 58) {
        const chosen = codes.shift() === 5 ? colour(codes.shift()) : `rgb(${codes.splice(0, 3)})`;
        if (code !== 58) pen[side] = chosen;
      } else if (code >= 30 && code < 48) pen[side] = PALETTE[code % 10];
      else if (code >= 90 && code < 108) pen[side] = PALETTE[8 + (code % 10)];
    }
    this.pen = pen;
  }
}

// The content security policy allows styles that are set this way, and no others.
function styled({ pen, isDouble }) {
  const span = document.createElement("span");
  span.append("");
  if (isDouble) span.className = "double";
  span.style.color = (pen.inverse ? (pen.back ?? "var(--back)") : pen.fore) ?? "";
  span.style.backgroundColor = (pen.inverse ? (pen.fore ?? "var(--fore)") : pen.back) ?? "";
  if (pen.bold) span.style.fontWeight = "700";
  if (pen.dim) span.style.opacity = "0.7";
  if (pen.italic) span.style.fontStyle = "italic";
  if (pen.underline || pen.struck) span.style.textDecoration = pen.struck ? "line-through" : "underline";
  return span;
}
