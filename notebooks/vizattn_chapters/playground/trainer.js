// Channel attention before a linear read-out, trained as engine/fit.py does it.
// This function runs in a worker, so it may use nothing from outside itself.

function trainInWorker({ file, members, recipe }, report) {
  const arrays = readSafetensors(file);
  const { weight, bias, levels } = arrays; // weight is (channels, outputs)
  const [outputs, channels] = [bias.length, weight.length / bias.length];
  const inside = new Set(members);

  function readSafetensors(buffer) {
    const start = 8 + new DataView(buffer).getUint32(0, true);
    const { __metadata__, ...entries } = JSON.parse(new TextDecoder().decode(buffer.slice(8, start)));
    const types = { F32: Float32Array, I32: Int32Array, U8: Uint8Array };
    const read = ({ dtype, data_offsets: [from, to] }) => new types[dtype](buffer.slice(start + from, start + to));
    return Object.fromEntries(Object.entries(entries).map(([name, entry]) => [name, read(entry)]));
  }

  /** An image's label, its active channels, and h at those. Skipping zeros saves much of the work. */
  function image(split, row) {
    const [codes, first] = [arrays[`${split}_codes`], row * Math.ceil(channels / 2)];
    const [active, h] = [new Int32Array(channels + 3), new Float32Array(channels + 3)];
    let count = 0;
    for (let c = 0; c < channels; c++) {
      const byte = codes[first + (c >> 1)];
      const value = levels[16 * c + (c & 1 ? byte & 15 : byte >> 4)];
      if (value !== 0) (active[count] = c), (h[count++] = value);
    }
    return { label: arrays[`${split}_labels`][row], active, h, count };
  }

  const inSet = (split) => Array.from(arrays[`${split}_labels`]).flatMap((label, row) => (inside.has(label) ? [image(split, row)] : []));
  const logits = new Float64Array(outputs);
  const [starts, attended] = [new Int32Array(channels + 3), new Float64Array(channels + 3)];

  /** Fills `logits` with the read-out of z ⊙ h. It takes four channels at a time, for speed. */
  function forward({ active, h, count }, z) {
    const [w, out, n] = [weight, logits, outputs];
    let used = 0;
    for (let i = 0; i < count; i++) if (z[active[i]] !== 0) (starts[used] = active[i] * n), (attended[used++] = z[active[i]] * h[i]);
    attended.fill(0, used, used + 3);
    out.set(bias);
    for (let i = 0; i < used; i += 4) {
      const a = starts[i], b = starts[i + 1], c = starts[i + 2], d = starts[i + 3];
      const xa = attended[i], xb = attended[i + 1], xc = attended[i + 2], xd = attended[i + 3];
      for (let o = 0; o < n; o++) out[o] += xa * w[(a + o) | 0] + xb * w[(b + o) | 0] + xc * w[(c + o) | 0] + xd * w[(d + o) | 0];
    }
  }

  /** The cross-entropy over all outputs. It leaves their probabilities in `logits`. */
  function loss(one, z) {
    forward(one, z);
    const [top, own] = [logits[best()], logits[one.label]];
    let sum = 0;
    for (let o = 0; o < outputs; o++) sum += logits[o] = Math.exp(logits[o] - top);
    for (let o = 0; o < outputs; o++) logits[o] /= sum;
    return Math.log(sum) + top - own;
  }

  /** After `loss`, adds its gradient: for each channel, h times the read-out of p − onehot. */
  function backward({ label, active, h, count }, gradient) {
    const [w, error, n] = [weight, logits, outputs];
    error[label] -= 1;
    for (let i = 0; i < count; i += 4) {
      const a = active[i] * n, b = active[i + 1] * n, c = active[i + 2] * n, d = active[i + 3] * n;
      let sa = 0, sb = 0, sc = 0, sd = 0;
      for (let o = 0; o < n; o++) {
        const e = error[o];
        sa += e * w[(a + o) | 0], sb += e * w[(b + o) | 0], sc += e * w[(c + o) | 0], sd += e * w[(d + o) | 0];
      }
      gradient[active[i]] += sa * h[i];
      gradient[active[i + 1]] += sb * h[i + 1];
      gradient[active[i + 2]] += sc * h[i + 2];
      gradient[active[i + 3]] += sd * h[i + 3];
    }
  }

  function best() {
    let top = 0;
    for (let o = 1; o < outputs; o++) if (logits[o] > logits[top]) top = o;
    return top;
  }

  // Lehmer's generator, so that an address always gives the same network.
  let random = (recipe.seed % 2147483646) + 1;
  function shuffled(items) {
    const keyed = items.map((item) => [(random = (random * 48271) % 2147483647), item]);
    return keyed.sort((a, b) => a[0] - b[0]).map(([, item]) => item);
  }

  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const mean = (values) => sum(values) / values.length;
  const ones = () => new Float64Array(channels).fill(1);

  function train(images, held) {
    const [z, moment, square] = [ones(), new Float64Array(channels), new Float64Array(channels)];
    const curves = { loss: [], val_loss: [] };
    let [kept, reference, stalled, steps] = [ones(), Infinity, 0, 0];
    while (stalled < recipe.patience && curves.loss.length < recipe.max_epochs) {
      const order = shuffled(images);
      let total = 0;
      for (let start = 0; start < order.length; start += recipe.batch_size) {
        const [batch, gradient] = [order.slice(start, start + recipe.batch_size), new Float64Array(channels)];
        for (const one of batch) (total += loss(one, z)), backward(one, gradient);
        const [early, earlySquare] = [1 - 0.9 ** ++steps, 1 - 0.999 ** steps]; // Adam's corrections
        for (let c = 0; c < channels; c++) {
          const slope = gradient[c] / batch.length;
          moment[c] = 0.9 * moment[c] + 0.1 * slope;
          square[c] = 0.999 * square[c] + 0.001 * slope ** 2;
          z[c] = Math.max(0, z[c] - (recipe.learning_rate * moment[c]) / early / (Math.sqrt(square[c] / earlySquare) + 1e-8));
        }
      }
      const validation = mean(held.map((one) => loss(one, z)));
      curves.loss.push(total / order.length);
      curves.val_loss.push(validation);
      if (validation < reference * (1 - recipe.min_improvement)) [kept, reference, stalled] = [z.slice(), validation, 0];
      else stalled++;
      report({ ...curves, z });
    }
    return { ...curves, z: kept };
  }

  /** The mean cosine between the members' mean features. */
  function similarity(images) {
    const totals = new Map(members.map((member) => [member, new Float64Array(channels)]));
    for (const { label, active, h, count } of images) for (let i = 0; i < count; i++) totals.get(label)[active[i]] += h[i];
    const all = new Float64Array(channels);
    for (const vector of totals.values()) {
      const length = Math.hypot(...vector);
      vector.forEach((value, c) => (all[c] += value / length));
    }
    return members.length > 1 ? (Math.hypot(...all) ** 2 - members.length) / (members.length * (members.length - 1)) : NaN;
  }

  function score(z) {
    const right = { base_in: [], base_out: [], attn_in: [], attn_out: [], masked_in: [] };
    const [plain, byMember] = [ones(), new Map(members.map((member) => [member, []]))];
    arrays.test_labels.forEach((label, row) => {
      const [one, side] = [image("test", row), inside.has(label) ? "in" : "out"];
      forward(one, z);
      right[`attn_${side}`].push(best() === label);
      right[`base_${side}`].push(arrays.baseline_right[row]);
      if (side === "out") return;
      byMember.get(label).push(arrays.baseline_right[row]);
      forward(one, plain);
      right.masked_in.push(members.reduce((top, member) => (logits[member] > logits[top] ? member : top)) === label);
    });
    const accuracies = Object.fromEntries(Object.entries(right).map(([name, marks]) => [name, mean(marks)]));
    const gaps = right.attn_in.map((mark, i) => mark - right.masked_in[i]); // paired, image by image
    const gap_error = Math.sqrt((mean(gaps.map((gap) => gap ** 2)) - mean(gaps) ** 2) / (gaps.length - 1));
    return { ...accuracies, difficulty: 1 - mean([...byMember.values()].map(mean)), images: gaps.length, gap_error };
  }

  const [images, held] = [inSet("train"), inSet("validation")];
  const trained = train(images, held.length ? held : images);
  report({ ...trained, scores: { ...score(trained.z), size: members.length, similarity: similarity([...images, ...held]) } });
}
