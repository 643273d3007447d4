// The responses of tasks/description.py, by mouse, keys and gamepad. Each starts listening, writes into the
// trial's row, and returns poll(now), which is true once it has been answered, and finish().
"use strict";

historybias.responses = (() => {
  // Steps of a key, in 360ths of the period. A held key takes a step every REPEAT_MS, after HOLD_MS.
  const STEPS = { KeyA: -10, KeyS: -1, KeyD: 1, KeyF: 10, ArrowLeft: -2, ArrowRight: 2 };
  const HOLD_MS = 250, REPEAT_MS = 50;
  const STICK_DEAD_ZONE = 0.7;
  const CONFIRM_BUTTON = 0, SHOULDER_BUTTONS = [4, 5];

  const gamepads = () => [...(navigator.getGamepads?.() ?? [])].filter(Boolean);
  const rounded = (value, digits) => Number(value.toFixed(digits));
  const modulo = (angle, period) => ((angle % period) + period) % period;
  const difference = (a, b, period) => modulo(a - b + period / 2, period) - period / 2;

  /** A test of whether a gamepad's button has gone down since the last test. */
  function button(index) {
    const isDown = () => gamepads().some((pad) => pad.buttons[index]?.pressed);
    let wasDown = isDown();
    return () => {
      const before = wasDown;
      wasDown = isDown();
      return wasDown && !before;
    };
  }

  function Dial(dial, row, { onset, period, canvas, listen }) {
    const held = new Map();
    let confirmed = null;
    const turnTo = (angle) => {
      if (confirmed === null) Object.assign(row, { dial: modulo(angle, period), touched: 1 });
    };
    const pointTo = (right, down) => turnTo((Math.atan2(right, -down) * 180) / Math.PI);
    const step = (code, steps) => turnTo(row.dial + (steps * STEPS[code] * period) / 360);
    const confirm = (time) => {
      if (time - onset >= dial.earliest_ms) confirmed ??= time;
    };
    const drag = (event) => {
      const { x, y, width, height } = canvas.getBoundingClientRect();
      if (event.buttons) pointTo(event.clientX - x - width / 2, event.clientY - y - height / 2);
    };
    Object.assign(row, { dial: modulo(row[dial.start], period), touched: 0 });
    listen("pointerdown", drag);
    listen("pointermove", drag);
    listen("keyup", (event) => held.delete(event.code));
    listen("blur", () => held.clear());
    listen("keydown", (event) => {
      const confirms = event.code === "Space" || event.key === "Enter";
      if (event.ctrlKey || event.metaKey || event.altKey || !(confirms || event.code in STEPS)) return;
      event.preventDefault();
      if (event.repeat) return; // It may have been held since an earlier phase.
      if (confirms) return confirm(event.timeStamp);
      step(event.code, 1);
      held.set(event.code, event.timeStamp + HOLD_MS);
    });
    const pressed = button(CONFIRM_BUTTON);
    return {
      poll(now) {
        for (const [code, since] of held) {
          if (now <= since) continue;
          step(code, (now - since) / REPEAT_MS);
          held.set(code, now);
        }
        for (const { axes: [right, down] } of gamepads()) {
          if (Math.hypot(right, down) > STICK_DEAD_ZONE) pointTo(right, down);
        }
        if (pressed()) confirm(now);
        return confirmed !== null;
      },
      finish() {
        row.dial = rounded(row.dial, 3);
        row.timed_out = Number(confirmed === null);
        row.rt = confirmed === null ? null : rounded(confirmed - onset, 1);
        row.close = 0;
        if (!row.touched) return; // The dial's random start is nobody's answer.
        row.response = row.dial;
        if (dial.boundary) {
          row.absolute_response = row.dial;
          row.response = rounded(difference(row.dial, row[dial.boundary], period), 3);
        }
        row.error = rounded(difference(row.dial, row[dial.target], period), 3);
        row.abs_error = rounded(Math.abs(row.error), 1);
        row.close = Number(Math.abs(row.error) < dial.tolerance);
      },
    };
  }

  function Keys({ column, keys }, row, { onset, listen }) {
    const entries = Object.entries(keys), buttons = SHOULDER_BUTTONS.map(button);
    const answer = (entry, time) => {
      if (!entry || row[column] !== null || time < onset) return;
      Object.assign(row, { [column]: entry[1], [`${column}_rt`]: rounded(time - onset, 1) });
    };
    listen("keydown", (event) => {
      const entry = entries.find(([key]) => key.toLowerCase() === event.key.toLowerCase());
      if (entry) event.preventDefault();
      if (!event.repeat) answer(entry, event.timeStamp);
    });
    return {
      poll(now) {
        buttons.forEach((pressed, index) => pressed() && answer(entries[index], now));
        return row[column] !== null;
      },
      finish() {},
    };
  }

  return { Dial, Keys, rounded, confirmButton: () => button(CONFIRM_BUTTON) };
})();
