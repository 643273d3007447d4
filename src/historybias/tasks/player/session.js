// A whole session: sizing, instructions, practice, blocks and breaks. Words reach the page only as text.
"use strict";

(() => {
  const { study, hosts, responses, Player } = historybias;
  const [stage, screenForm, words, fields, go, progress] = ["stage", "screen", "words", "fields", "go", "progress"]
    .map((id) => document.getElementById(id));
  const RETRY_MS = 1000, FULL_SCREEN_MS = 700;
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let wasFullScreen = false;

  function say(text) {
    words.textContent = text;
    fields.replaceChildren();
    go.hidden = true;
    screenForm.hidden = false;
  }

  /** Show text and fields for numbers, wait for the participant, and return the numbers. */
  async function ask(text, numbers = []) {
    say(text);
    const inputs = numbers.map(({ label, ...limits }) => {
      const input = Object.assign(document.createElement("input"), { type: "number", required: true }, limits);
      fields.appendChild(document.createElement("label")).append(label, input);
      return input;
    });
    go.hidden = false;
    inputs[0]?.focus();
    const pressed = responses.confirmButton();
    const polling = setInterval(() => pressed() && screenForm.requestSubmit(), 20);
    onkeydown = (event) => {
      if (event.code !== "Space") return;
      event.preventDefault();
      if (!event.repeat) screenForm.requestSubmit();
    };
    await new Promise((resolve) => screenForm.addEventListener("submit", resolve, { once: true }));
    clearInterval(polling);
    onkeydown = null;
    screenForm.hidden = true;
    if (!document.fullscreenElement) {
      // Where full screen is refused, the window will do if it is large enough.
      await document.documentElement.requestFullscreen?.().then(() => sleep(FULL_SCREEN_MS), () => {});
    }
    wasFullScreen = Boolean(document.fullscreenElement);
    return inputs.map((input) => input.valueAsNumber);
  }

  /** Ask for the sizes that the study does not fix. */
  async function measure(player, text) {
    const unknown = [
      { name: "screenWidth", fixed: study.screen_width, label: "Width of the screen's picture (cm)", min: 10 },
      { name: "distance", fixed: study.distance, label: "From your eyes to the screen (cm)", min: 15 },
    ].filter(({ fixed }) => !fixed);
    const limits = ({ name, label, min }) => ({ label, min, max: 500, step: "any", value: player[name] ?? "" });
    const numbers = await ask(text, unknown.map(limits));
    unknown.forEach(({ name }, i) => (player[name] = numbers[i]));
  }

  async function save(host, row, done) {
    for (let failed = false; ; failed = true) {
      try {
        await host.save(row, done);
        return failed && ask("Your last answer has now been saved.");
      } catch (error) {
        if (error?.final) throw error;
        say("Your last answer has not been saved yet. Trying again…\n\nIf this lasts, tell the experimenter.");
        await sleep(RETRY_MS);
      }
    }
  }

  /** What to say before this trial, if anything. */
  function announcement(row, previous, blocks) {
    if (row.block === previous?.block) return null;
    if (row.practice) return "First, some practice.";
    const opening = !previous ? "" : previous.practice ? "The practice is over.\n\n" : "Take a short break.\n\n";
    return `${opening}Next is block ${row.block} of ${blocks}.`;
  }

  async function run() {
    const host = hosts[study.host ?? "browser"]();
    const { list, participant, done, segment } = await host.start(ask);
    const rows = await historybias.loadList(list);
    const player = new Player(study.screen_width, study.distance, segment);
    stage.append(player.element);
    if (done < rows.length) {
      if (!study.screen_width || !study.distance) await measure(player, "Please measure these with a ruler.");
      for (const page of study.instructions.split(/^---\s*$/m)) if (page.trim()) await ask(page.trim());
    }
    let saved;
    for (let index = done; index < rows.length; index++) {
      const row = { ...rows[index], participant, list };
      Object.assign(progress, { hidden: false, max: rows.length, value: index });
      const away = !document.hasFocus() || (wasFullScreen && !document.fullscreenElement);
      const text = announcement(row, index > done ? rows[index - 1] : null, rows.at(-1).block);
      if (text || away || player.room(row) < 1) {
        await saved;
        await ask(text ?? "The experiment is paused.");
        while (player.room(row) < 1) {
          const farthest = Math.floor(player.distance * player.room(row));
          await measure(player, `The display does not fit this window from farther than ${farthest} cm away.`);
        }
        player.interrupt();
      }
      saved = save(host, await player.play(row, saved), index + 1);
    }
    say("Saving…");
    await saved;
    progress.value = progress.max;
    say(`That was the last trial. Thank you!\n\n${host.finish()}`);
    if (document.fullscreenElement) document.exitFullscreen();
  }

  screenForm.onsubmit = (event) => event.preventDefault();
  document.body.style.background = study.task.background;
  const [red, green, blue] = getComputedStyle(document.body).backgroundColor.match(/[\d.]+/g).map(Number);
  document.body.style.color = red + green + blue < 3 * 118 ? "white" : "black";
  run().catch((error) => say(`The experiment has stopped.\n\n${error?.message ?? error}`));
})();
