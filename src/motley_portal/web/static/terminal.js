// Text as a terminal shows it: a progress bar overwrites itself, and colours are left out.

const CONTROL = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\x00-\x08\x0a-\x1f\x7f]/g;
// An escape sequence whose end is in the next piece.
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|\][^\x07\x1b\n]{0,2000}\x1b?|[ -/]{0,4})$/;
const WIDEST = 1000;

export class Terminal {
  #lines = [];
  #row = 0;
  #column = 0;
  // The cursor's line, as characters.
  #cells = [];
  #unfinished = "";

  // Keeps the last `most` characters.
  constructor(most) {
    this.most = most;
  }

  write(piece) {
    let text = this.#unfinished + piece;
    this.#unfinished = text.slice(-2100).match(UNFINISHED)?.[0] ?? "";
    text = text.slice(0, text.length - this.#unfinished.length);
    let done = 0;
    for (const { 0: control, 1: count, 2: letter, index } of text.matchAll(CONTROL)) {
      this.#print(text.slice(done, index));
      this.#obey(letter ?? control, Math.min(parseInt(count) || 0, WIDEST));
      done = index + control.length;
    }
    this.#print(text.slice(done));
    this.#trim();
  }

  toString() {
    return this.#lines.join("\n");
  }

  #print(text) {
    while (text && this.#cells.length < this.#column) this.#cells.push(" ");
    for (const character of text) this.#cells[this.#column++] = character;
  }

  #obey(control, count) {
    const steps = count || 1;
    if (control === "\n") this.#go(this.#row + 1, 0);
    else if (control === "\r") this.#column = 0;
    else if (control === "\b" || control === "D") this.#column = Math.max(0, this.#column - steps);
    else if (control === "C") this.#column = Math.min(this.#column + steps, this.#cells.length + WIDEST);
    else if (control === "G") this.#column = steps - 1;
    else if (control === "A" || control === "F") this.#go(Math.max(0, this.#row - steps), control === "A" ? this.#column : 0);
    else if (control === "B") this.#go(Math.max(this.#row, Math.min(this.#row + steps, this.#lines.length - 1)), this.#column);
    else if (control === "K" && count === 1) this.#cells.fill(" ", 0, this.#column + 1);
    else if (control === "K") this.#cells.splice(count ? 0 : this.#column);
    // Clearing the whole screen would lose the log, so only the part below the cursor is cleared.
    else if (control === "J" && !count) [this.#cells.splice(this.#column), this.#lines.splice(this.#row + 1)];
  }

  #go(row, column) {
    this.#lines[this.#row] = this.#cells.join("");
    [this.#row, this.#column, this.#cells] = [row, column, [...(this.#lines[row] ?? "")]];
  }

  #trim() {
    const cut = this.#cells.splice(0, this.#cells.length - this.most).length;
    this.#column = Math.max(0, this.#column - cut);
    this.#lines[this.#row] = this.#cells.join("");
    let [size, first] = [this.#lines.reduce((sum, line) => sum + line.length + 1, 0), 0];
    while (size > this.most && first < this.#row) size -= this.#lines[first++].length + 1;
    this.#lines.splice(0, first);
    this.#row -= first;
  }
}
