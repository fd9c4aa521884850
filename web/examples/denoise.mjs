// Auricle's causal denoiser without Auricle: 16 kHz mono float32 from standard input to output.
// node denoise.mjs causal-denoiser/model.onnx < noisy.f32 > clean.f32
import { readFileSync } from "node:fs";
import FFT from "fft.js";
import { env, InferenceSession, Tensor } from "onnxruntime-web";

const [FRAME, HOP, BINS] = [512, 256, 257];
const window = Array.from({ length: FRAME }, (_, n) => Math.sin((Math.PI * n) / FRAME));
const fft = new FFT(FRAME);

env.wasm.numThreads = 1;
const session = await InferenceSession.create(readFileSync(process.argv[2]));
const size = session.inputMetadata.find(({ name }) => name === "state").shape[1];
let state = new Tensor(new Float32Array(size), [1, size]);

// The first frame starts one hop before the first sample, and every sample lies in two frames.
const noisy = new Float32Array(new Uint8Array(readFileSync(0)).buffer);
const clean = new Float32Array(noisy.length);
for (let start = -HOP; start < noisy.length; start += HOP) {
  const spectrum = fft.createComplexArray();
  fft.transform(spectrum, fft.toComplexArray(window.map((w, n) => w * (noisy[start + n] ?? 0))));
  const sizes = Float32Array.from(
    { length: BINS },
    (_, k) => Math.hypot(spectrum[2 * k], spectrum[2 * k + 1]) / Math.sqrt(FRAME),
  );
  const { gains, next_state } = await session.run({
    magnitudes: new Tensor(sizes, [1, 1, BINS]),
    state,
  });
  state = next_state;

  const frame = fft.createComplexArray();
  fft.inverseTransform(
    frame,
    spectrum.map((x, i) => x * gains.data[Math.min(i >> 1, FRAME - (i >> 1))]),
  );
  for (const [n, w] of window.entries()) clean[start + n] += w * frame[2 * n];
}
process.stdout.write(new Uint8Array(clean.buffer));
