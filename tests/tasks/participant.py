"""A scripted participant. It knows only the canvas's pixels, and answers with the mouse and keys."""

import base64
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
from scipy.ndimage import gaussian_filter

from historybias.tasks.server import Links

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser"))), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# In a window of 300 pixels a degree is then 19, and every preset but sheehan2023 fits.
SIZES = {"screen_width": 15.7, "distance": 57}

# Queues each new phase, with the pixels as they were drawn, and each screen of text.
WATCH = """(watched) => {
  const queue = [];
  let wake = () => {};
  const tell = (event) => { queue.push(event); wake(); };
  const pixels = () => {
    const canvas = document.querySelector("canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const green = new Uint8Array(data.length / 4).map((_, i) => data[4 * i + 1]);
    let text = "";
    for (let i = 0; i < green.length; i += 8192) text += String.fromCharCode(...green.subarray(i, i + 8192));
    return [btoa(text), canvas.width];
  };
  new MutationObserver((changes) => {
    for (const { target, attributeName, oldValue, type } of changes) {
      const phase = target.dataset?.phase;
      if (attributeName === "data-phase" && phase !== oldValue) {
        tell({ phase, pixels: watched.includes(phase) ? pixels() : null });
      } else if (target.id === "words" && type === "childList" && !/^(Loading|$)/.test(target.textContent)) {
        tell({ words: target.textContent, asks: !document.getElementById("go").hidden });
      }
    }
  }).observe(document, {
    subtree: true, childList: true, attributeFilter: ["data-phase"], attributeOldValue: true,
  });
  window.nextEvent = async () => {
    if (!queue.length) await new Promise((resolve) => { wake = resolve; setTimeout(resolve, 60000); });
    return queue.shift();
  };
}"""


def launch(chromium):
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return chromium.launch(executable_path=BROWSER, args=FLAGS, chromium_sandbox=not is_root)


def window(browser, width=300, height=None, **options):
    size = {"width": width, "height": height or width}
    return browser.new_context(viewport=size, screen=size, **options)


@contextmanager
def server(folder, port=0):
    """`historybias serve` in its own process, and the address of the experimenter's page."""
    command = [sys.executable, "-m", "historybias", "serve", str(folder), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def own_link(address, study, name="1"):
    return f"http://{urlsplit(address).netloc}/run/{name}/{Links(study).secret(name)}/"


def hurried(task):
    """The task with every display cut to a frame, and no time-outs."""
    return replace(
        task.with_durations(**{p.name: None if p.response else 1 for p in task.phases}), practice=2
    )


def tilt(image):
    """The orientation of the contours, clockwise from upright. They run across the steepest gradients."""
    down, right = (gaussian_filter(image, 1, order) for order in ((1, 0), (0, 1)))
    return np.degrees(np.angle(np.sum((right + 1j * down) ** 2))) / 2 % 180


def places(image):
    """Each pixel's place, as a complex number whose angle is clockwise from straight up."""
    down, right = np.indices(image.shape) + 0.5 - np.array(image.shape)[:, None, None] / 2
    return -down + 1j * right


def axis(weights):
    """The orientation of a line through the centre."""
    return np.degrees(np.angle(np.sum(weights * places(weights) ** 2))) / 2 % 180


def wrap(angle, period=180):
    return (angle + period / 2) % period - period / 2


class Participant:
    """`answers` has a function of the participant for each phase that needs one."""

    def __init__(self, page, answers, watched=("stimulus",)):
        self.page, self.answers, self.seen, self.words, self.errors = page, answers, {}, [], []
        page.add_init_script(f"({WATCH})({list(watched)})")
        page.on("pageerror", lambda event: self.errors.append(event))

    def run(self, until=lambda event: event.get("words", "").startswith("That was the last")):
        for _ in range(100_000):
            event = self.page.evaluate("nextEvent()")
            assert event and not self.errors, self.errors or "Nothing happened for a minute."
            if "words" in event:
                self.words.append(event["words"])
            if until(event):
                return self
            assert not event.get("words", "").startswith("The experiment has stopped"), event
            if event.get("pixels"):
                self.seen[event["phase"]] = self._image(*event["pixels"])
            if event.get("asks"):
                for field in self.page.locator("input").all():
                    field.fill(str(self.answers["numbers"].pop(0)))
                self.page.keyboard.press("Space")
            elif event.get("phase") in self.answers:
                self.answers[event["phase"]](self)
        raise AssertionError("The session did not end.")

    def point(self, angle):
        x, y = (self.page.viewport_size[side] / 2 for side in ("width", "height"))
        radius, angle = 0.9 * y, np.radians(angle)
        self.page.mouse.click(x + radius * np.sin(angle), y - radius * np.cos(angle))
        self.page.keyboard.press("Space")

    @staticmethod
    def _image(text, width):
        return np.frombuffer(base64.b64decode(text), np.uint8).reshape(-1, width).astype(float)


HONEST = {"report": lambda person: person.point(tilt(person.seen["stimulus"]))}


def reports(count):
    """A test for `Participant.run` that stops at the dial after `count` trials."""
    left = iter(range(count, -1, -1))
    return lambda event: event.get("phase") == "report" and not next(left)


def pull(distance):
    """A derivative of a Gaussian that peaks at 1, at 30 degrees."""
    return distance / 30 * np.exp((1 - (distance / 30) ** 2) / 2)


def attracted(amplitude, noise, rng):
    """Answers that are drawn toward the previous grating, by `amplitude` at 30 degrees."""
    previous = []

    def report(person):
        seen = tilt(person.seen["stimulus"])
        distance = wrap(previous[-1] - seen) if previous else 0
        previous.append(seen)
        person.point(seen + amplitude * pull(distance) + rng.normal(0, noise))

    return {"report": report}


def pushed(push, noise, rng):
    """A choice from a noisy look, then an estimate from that look, moved by `push` toward the chosen side."""
    memory = {}

    def decide(person):
        image = person.seen["stimulus"]
        background = image[0, 0]
        boundary = axis(np.clip(background - image, 0, None))
        offset = wrap(tilt(np.clip(image - background, 0, None)) - boundary) + rng.normal(0, noise)
        memory["estimate"] = boundary + offset + push * np.sign(offset) + rng.normal(0, 1)
        person.page.keyboard.press("ArrowRight" if offset > 0 else "ArrowLeft")

    return {"decision": decide, "report": lambda person: person.point(memory["estimate"])}
