// Draws the shapes of tasks/shapes.py. Lengths are degrees of visual angle, and angles are degrees clockwise
// from straight up. A canvas's y points down, so its rotate() turns clockwise too.
"use strict";

historybias.shapes = (() => {
  const RADIANS = Math.PI / 180;
  const BLUR_REACH = 3; // SDs beyond which a blurred edge has faded
  const NOISE_WAVES = 128;
  const NOISE_PEAK = 2.5; // SDs of noise that reach the stated contrast, where it is clipped
  const NOISE_SAMPLES_PER_CYCLE = 10;

  const pens = {
    Dot(pen, { size }) {
      pen.arc(0, 0, size / 2, 0, 2 * Math.PI);
      pen.fill();
    },
    Line(pen, { size, orientation, width }) {
      pen.rotate(orientation * RADIANS);
      pen.fillRect(-width / 2, -size / 2, width, size);
    },
    Arc(pen, { size, start, span, width }) {
      pen.lineWidth = width;
      pen.arc(0, 0, size / 2, (start - 90) * RADIANS, (start + span - 90) * RADIANS, span < 0);
      pen.stroke();
    },
    Text(pen, { size, text }) {
      pen.scale(size / 100, size / 100); // Browsers round tiny fonts.
      Object.assign(pen, { font: "100px sans-serif", textAlign: "center", textBaseline: "middle" });
      pen.fillText(text, 0, 0);
    },
  };

  // Each gives the images of a patch, which take turns. `turns` is how many the phase has time for.
  const patterns = {
    Grating(shape, scale, random, turns) {
      const phase = 2 * Math.PI * random();
      return [0, Math.PI].slice(0, turns).map((reversal) => {
        const wave = { ...shape, phase: phase + reversal };
        return patch(shape, scale, sumOfWaves([wave], 1, shape, scale, scale));
      });
    },
    Noise(shape, scale, random, turns) {
      const { low, high } = shape;
      const wave = () => ({
        orientation: 180 * random(),
        frequency: Math.sqrt(low ** 2 + (high ** 2 - low ** 2) * random()), // even over the band's area
        phase: 2 * Math.PI * random(),
      });
      const peak = NOISE_PEAK * Math.sqrt(NOISE_WAVES / 2);
      const samples = Math.min(scale, NOISE_SAMPLES_PER_CYCLE * high);
      return Array.from({ length: Math.min(turns, 16) }, () => {
        const waves = Array.from({ length: NOISE_WAVES }, wave);
        return patch(shape, scale, sumOfWaves(waves, peak, shape, scale, samples));
      });
    },
  };

  /** How far a shape extends from its own centre. */
  const radius = (shape) => shape.size / 2 + BLUR_REACH * (shape.blur ?? 0);
  const pixelsAcross = (shape, scale) => 2 * Math.ceil(radius(shape) * scale);

  function square(side) {
    return Object.assign(document.createElement("canvas"), { width: side, height: side }).getContext("2d");
  }

  /** A patch's square of grey levels, at about `samples` to the degree. A sum of `peak` has its contrast. */
  function sumOfWaves(waves, peak, shape, scale, samples) {
    const side = Math.round((pixelsAcross(shape, scale) * samples) / scale);
    const step = pixelsAcross(shape, scale) / scale / side;
    const places = Float64Array.from({ length: side }, (_, i) => (i + 0.5 - side / 2) * step);
    const sum = new Float32Array(side * side);
    for (const { orientation, frequency, phase } of waves) {
      // cos(kx x + ky y + phase), split so that no cosine is taken for each pixel.
      const kx = 2 * Math.PI * frequency * Math.cos(orientation * RADIANS);
      const ky = 2 * Math.PI * frequency * Math.sin(orientation * RADIANS);
      const cosX = places.map((x) => Math.cos(kx * x));
      const sinX = places.map((x) => Math.sin(kx * x));
      places.forEach((y, row) => {
        const cosY = Math.cos(ky * y + phase), sinY = Math.sin(ky * y + phase);
        for (let i = 0; i < side; i++) sum[row * side + i] += cosX[i] * cosY - sinX[i] * sinY;
      });
    }
    const pen = square(side), image = pen.createImageData(side, side), { data } = image;
    for (let i = 0; i < sum.length; i++) {
      const level = 128 * (1 + shape.contrast * Math.max(-1, Math.min(1, sum[i] / peak)));
      data[4 * i] = data[4 * i + 1] = data[4 * i + 2] = level;
      data[4 * i + 3] = 255;
    }
    pen.putImageData(image, 0, 0);
    return pen.canvas;
  }

  function patch(shape, scale, pattern) {
    const side = pixelsAcross(shape, scale), pen = square(side);
    pen.drawImage(pattern, 0, 0, side, side);
    pen.globalCompositeOperation = "destination-in";
    pen.drawImage(aperture(shape, scale), 0, 0);
    pen.getImageData(0, 0, 1, 1); // Or the browser would put off the work until the image is first shown.
    return pen.canvas;
  }

  const apertures = new Map();

  /** An image that is opaque where the patch is seen. */
  function aperture(shape, scale) {
    const { size, hole, blur } = shape, key = [size, hole, blur, scale].join();
    if (!apertures.has(key)) {
      if (apertures.size > 8) apertures.clear();
      const side = pixelsAcross(shape, scale), pen = square(side), image = pen.createImageData(side, side);
      const sd = Math.max(blur, 0.5 / scale);
      const profile = Float32Array.from({ length: 4 * side }, (_, i) => {
        const r = i / 4 / scale;
        return blurredDisc(r, size / 2, sd) - blurredDisc(r, hole / 2, sd);
      });
      for (let row = 0; row < side; row++) {
        for (let i = 0; i < side; i++) {
          const r = Math.sqrt((i + 0.5 - side / 2) ** 2 + (row + 0.5 - side / 2) ** 2);
          image.data[4 * (row * side + i) + 3] = 255 * profile[Math.round(4 * r)];
        }
      }
      pen.putImageData(image, 0, 0);
      apertures.set(key, pen.canvas);
    }
    return apertures.get(key);
  }

  /** A disc convolved with a 2D Gaussian, at `r` from its centre: the Gaussian's mass on the disc. */
  function blurredDisc(r, discRadius, sd) {
    let inside = 0, all = 0;
    for (let z = -4; z <= 4; z += 0.125) {
      const weight = Math.exp((-z * z) / 2), halfChord = Math.sqrt(Math.max(0, discRadius ** 2 - (z * sd) ** 2));
      inside += weight * (normalCdf((halfChord - r) / sd) - normalCdf((-halfChord - r) / sd));
      all += weight;
    }
    return inside / all;
  }

  // Within 0.0004, a tenth of a grey level.
  const normalCdf = (z) => (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (z + 0.044715 * z ** 3))) / 2;

  /** Numbers in [0, 1) that depend on the seed alone, so that a display can be made again. */
  function generator(seed) {
    let state = seed;
    return () => (state = (state * 48271) % 2147483647) / 2147483647;
  }

  /** What is drawn at random or slow to draw, made before the trial. `scale` is pixels per degree. */
  function prepare(shape, scale, random, ms) {
    const turns = shape.change_ms ? Math.ceil((ms ?? Infinity) / shape.change_ms) : 1;
    const [dx, dy] = [random(), random()].map((share) => shape.jitter * (2 * share - 1));
    return { dx, dy, images: patterns[shape.kind]?.(shape, scale, random, turns) };
  }

  /** Draw a shape as it looks after `turn` changes. */
  function draw(pen, shape, scale, { dx, dy, images }, turn) {
    const x = pen.canvas.width / 2 + scale * (dx + shape.eccentricity * Math.sin(shape.angle * RADIANS));
    const y = pen.canvas.height / 2 + scale * (dy - shape.eccentricity * Math.cos(shape.angle * RADIANS));
    if (images) {
      const image = images[turn % images.length];
      pen.drawImage(image, Math.round(x - image.width / 2), Math.round(y - image.height / 2));
      return;
    }
    if (!CSS.supports("color", shape.colour)) throw new Error(`"${shape.colour}" is not a CSS colour.`);
    pen.save();
    pen.setTransform(scale, 0, 0, scale, x, y);
    pen.fillStyle = pen.strokeStyle = shape.colour;
    pen.beginPath();
    pens[shape.kind](pen, shape);
    pen.restore();
  }

  return { radius, generator, prepare, draw };
})();
