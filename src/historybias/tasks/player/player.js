// Plays one trial of any task, and returns its row.
"use strict";

/** The trials of a list. It is a script, as a page opened from a file may fetch nothing else. */
historybias.loadList = async (name) => {
  const script = document.createElement("script");
  script.src = new URL(`list_${name}.js`, historybias.folder);
  await new Promise((resolve, reject) => {
    script.onload = resolve;
    script.onerror = () => reject(new Error(`The list ${name} could not be loaded.`));
    document.head.append(script);
  });
  const { columns, data } = historybias.list;
  return data.map((cells) => Object.fromEntries(columns.map((column, i) => [column, cells[i]])));
};
historybias.folder = document.currentScript.src;

historybias.Player = class {
  static LATE_FRAMES = 2; // A display that is further off its duration fails the trial's timing.
  static SLOWEST_FRAME_MS = 20; // A struggling computer gets no more leeway than a 50 Hz screen.
  static PAUSE_MS = 1000; // An interval that is this much too long breaks history.

  /** `segment` is the last one that this participant has begun. Sizes are in centimetres. */
  constructor(screenWidth, distance, segment = 0) {
    Object.assign(this, { screenWidth, distance, segment, task: historybias.study.task });
    this.element = document.createElement("div");
    this.canvas = this.element.appendChild(document.createElement("canvas"));
    Object.assign(this.element.style, { position: "fixed", inset: 0, overflow: "hidden", touchAction: "none" });
    Object.assign(this.element.style, { background: this.task.background, userSelect: "none" });
    Object.assign(this.canvas.style, { position: "absolute" });
    this.pen = this.canvas.getContext("2d");
    this.frameMs = 1000 / 60;
    this.interrupt();
  }

  /** Say that something came between the last trial and the next. */
  interrupt() {
    this.lastEnd = -Infinity;
  }

  /** Device pixels per degree. In full screen, the window's width is right at any zoom. */
  scale() {
    const pixels = devicePixelRatio * (document.fullscreenElement ? innerWidth : screen.width);
    return (pixels / this.screenWidth) * this.distance * Math.tan(Math.PI / 180);
  }

  /** How many times the trial's display would fit into the window. A faded edge may be cut off. */
  room(row) {
    const shapes = this.task.phases.flatMap((phase) => phase.show.map((shape) => this.resolve(shape, row)));
    const reach = Math.max(...shapes.map((s) => Math.abs(s.eccentricity) + s.jitter + s.size / 2));
    return (devicePixelRatio * Math.min(innerWidth, innerHeight)) / (2 * reach * this.scale());
  }

  /** A setting's value on this trial. */
  value(setting, row) {
    if (!setting?.column) return setting;
    const cell = row[setting.column];
    const value = setting.values ? setting.values.find(([key]) => key === cell)?.[1] : cell;
    return typeof value === "number" ? value + setting.plus : (value ?? null);
  }

  resolve(shape, row) {
    const entries = Object.entries(shape).map(([name, setting]) => [name, this.value(setting, row)]);
    const resolved = Object.fromEntries(entries);
    if (resolved.text) resolved.text = `${resolved.text}`.replace(/\{(\w+)\}/g, (_, name) => row[name] ?? "");
    return resolved;
  }

  /** Show a trial. Its first phase lasts until `saved`, the promise that the last trial is safe. */
  async play(planned, saved) {
    const { measured, reading } = historybias.study, { shapes, responses } = historybias;
    const { LATE_FRAMES, SLOWEST_FRAME_MS, PAUSE_MS } = historybias.Player;
    const row = { ...planned, ...Object.fromEntries(measured.map((name) => [name, null])) };
    const scale = this.scale(), random = shapes.generator(row.display_seed), prepared = new Map();
    const prepare = (phase) => {
      const ms = this.value(phase.ms, row);
      prepared.set(phase, phase.show.map((s) => shapes.prepare(this.resolve(s, row), scale, random, ms)));
    };
    const [interval, ...phases] = this.task.phases;
    const trial = { row, scale, prepared, now: document.timeline.currentTime, frames: [], misses: [] };
    this.fitCanvas();
    prepare(interval);

    let ready = false;
    const work = new Promise((resolve) => setTimeout(resolve)).then(() => phases.forEach(prepare));
    const readiness = Promise.all([saved, work]);
    // The frame that follows long work may carry a time from before it, so let that one pass.
    readiness.catch(() => {}).then(() => requestAnimationFrame(() => (ready = true)));
    await this.show(interval, trial, () => ready);
    await readiness;
    const overrun = trial.now - this.lastEnd - this.value(interval.ms, row);
    if (overrun > PAUSE_MS) this.segment += 1;
    if (trial.misses[0] > PAUSE_MS) await this.show(interval, trial); // Time to look at the screen again.
    Object.assign(trial, { frames: [], misses: [] });

    let away = !document.hasFocus() || this.room(row) < 1 || scale !== this.scale();
    const watching = new AbortController();
    for (const type of ["blur", "resize", "visibilitychange", "fullscreenchange"]) {
      addEventListener(type, () => (away = true), { signal: watching.signal });
    }
    for (const phase of phases) {
      if (phase.when.every((name) => row[name])) await this.show(phase, trial);
    }
    watching.abort();

    this.lastEnd = trial.now;
    this.frameMs = trial.frames.sort((a, b) => a - b)[trial.frames.length >> 1] ?? this.frameMs;
    // Timestamps are rounded to as much as a millisecond.
    const leeway = LATE_FRAMES * Math.min(this.frameMs, SLOWEST_FRAME_MS) + 1;
    return Object.assign(row, {
      segment: this.segment,
      pixels_per_degree: responses.rounded(scale, 2),
      frame_ms: responses.rounded(this.frameMs, 2),
      timing_failed: Number(trial.misses.some((ms) => Math.abs(ms) > leeway)),
      focus_lost: Number(away),
      historybias: reading,
    });
  }

  fitCanvas() {
    const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));
    if (width !== this.canvas.width || height !== this.canvas.height) Object.assign(this.canvas, { width, height });
    Object.assign(this.canvas.style, { left: 0, top: 0, width: `${innerWidth}px`, height: `${innerHeight}px` });
  }

  /** Show a phase from this frame until the frame nearest to its end, which the next phase then draws. */
  async show(phase, trial, mayEnd = () => true) {
    const { row } = trial, onset = trial.now, ms = this.value(phase.ms, row) ?? Infinity;
    const listening = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, { signal: listening.signal });
    const context = { onset, listen, period: this.task.period, canvas: this.canvas };
    const response = phase.response && historybias.responses[phase.response.kind](phase.response, row, context);
    this.element.style.cursor = phase.response?.kind === "Dial" ? "crosshair" : "none";
    let drawn, answered, elapsed = this.frameMs / 2;
    do {
      const shapes = phase.show.map((shape) => this.resolve(shape, row));
      const turns = shapes.map((shape) => (shape.change_ms ? Math.floor(elapsed / shape.change_ms) : 0));
      const look = JSON.stringify([row.dial, turns]);
      if (look !== drawn) this.draw(phase, shapes, turns, trial);
      drawn = look;
      const now = await new Promise(requestAnimationFrame);
      trial.frames.push(now - trial.now);
      trial.now = now;
      elapsed = now - onset + this.frameMs / 2;
      answered = response?.poll(now);
    } while (!answered && (elapsed < ms || !mayEnd()));
    listening.abort();
    response?.finish();
    row[`${phase.name}_ms`] = historybias.responses.rounded(trial.now - onset, 1);
    if (!answered) trial.misses.push(trial.now - onset - ms);
  }

  draw(phase, shapes, turns, { scale, prepared }) {
    this.pen.fillStyle = this.task.background;
    this.pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    shapes.forEach((shape, i) => {
      if (Object.values(shape).includes(null)) return;
      historybias.shapes.draw(this.pen, shape, scale, prepared.get(phase)[i], turns[i]);
    });
    this.canvas.dataset.phase = phase.name; // For whatever watches the page: an eye tracker's script, a test.
  }
};
