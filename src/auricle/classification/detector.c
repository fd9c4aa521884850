/* A detector of words or other short sounds, written by `auricle export --c`.
 *
 * C99, with no heap and no maths library. It takes 16 kHz mono samples, in chunks of any size:
 *
 *     static void heard(const auricle_event *event) { puts(auricle_labels[event->label]); }
 *     static auricle_state state;
 *     auricle_reset(&state);
 *     auricle_push(&state, samples, count, heard);     (for ever)
 *
 * For a chip without a floating-point unit, define AURICLE_INTEGER.
 * Include this file in one of yours, or compile it apart and include it with AURICLE_HEADER
 * defined. With AURICLE_MAIN it is a program that reads raw 16-bit samples from standard input.
 *
 * Weights and tables: $bytes bytes. State: $memory bytes. Multiply-adds for each second: $operations.
 */
#ifndef AURICLE_MODEL_H
#define AURICLE_MODEL_H

#include <stddef.h>
#include <stdint.h>

/* A higher one gives fewer false alarms, and misses more. */
#ifndef AURICLE_THRESHOLD
#define AURICLE_THRESHOLD $threshold
#endif

#define AURICLE_CLASSES $classes

#ifdef AURICLE_INTEGER
typedef int32_t auricle_number; /* 16 of its bits are the fraction. */
#else
typedef float auricle_number;
#endif

typedef struct {
    int label;
    uint32_t start, end; /* Milliseconds since the reset. They wrap after 49 days. */
    int32_t probability; /* In ten thousandths. */
} auricle_event;

typedef struct {
    auricle_number history[$rows][$width]; /* Each block's latest inputs. */
    auricle_number spectrum[$fft], bands[$step], recent[$smoothing][AURICLE_CLASSES];
    int16_t frame[$frame];
    uint32_t held, frames, steps, pause;
} auricle_state;

typedef void (*auricle_listener)(const auricle_event *event);

extern const char *const auricle_labels[AURICLE_CLASSES]; /* UTF-8. The first is no event. */
void auricle_reset(auricle_state *state);
void auricle_push(auricle_state *state, const int16_t *samples, size_t count, auricle_listener heard);
/* Adds the silence that a sound at the very end of a recording needs. */
void auricle_finish(auricle_state *state, auricle_listener heard);

#endif
#ifndef AURICLE_HEADER

#include <string.h>

typedef auricle_number number;

/* N makes a number of a constant, as the file is compiled. A product of two numbers is wide, which
 * is slow on a Cortex-M0. SHARE does without that, for a second factor from -1 to 1. */
#ifdef AURICLE_INTEGER
typedef int64_t wide;
#define N(x) ((number)((x) * 65536.0 + ((x) < 0 ? -0.5 : 0.5)))
#define NARROW(x) ((number)((x) >> 16))
#define SHARE(a, b) (((a) >> 16) * (b) + ((((a) & 0xFFFF) / 2 * (b) + 0x4000) >> 15))
#else
typedef float wide;
#define N(x) ((float)(x))
#define NARROW(x) (x)
#define SHARE(a, b) ((a) * (b))
#endif
#define TIMES(a, b) NARROW((wide)(a) * (b))

enum {
    $sizes
};

/* A row of weights is its int8 values times its scale, over 128. */
typedef struct { int outputs, inputs; const int8_t *values; const number *scales, *bias; } Dense;
typedef struct { const number *taps; Dense first, second; } Block;

const char *const auricle_labels[AURICLE_CLASSES] = {$labels};

$constants

/* ---- Two series of Abramowitz and Stegun, 4.1.43 and 4.2.41 ---- */

/* The natural logarithm of a number that is at least 1. */
static number logarithm(wide x)
{
    int doublings = 0;
    number f, sum = N(0.03215845);
    for (; x >= N(256); x /= 256) doublings += 8;
    for (f = (number)x; f >= N(2); f /= 2) doublings++;
    f -= N(1);
    sum = TIMES(sum, f) - N(0.13606275);
    sum = TIMES(sum, f) + N(0.28947478);
    sum = TIMES(sum, f) - N(0.49190896);
    sum = TIMES(sum, f) + N(0.99949556);
    return TIMES(sum, f) + (number)doublings * N(0.69314718);
}

/* e to the power of -x, for an x that is at least 0. */
static number decay(number x)
{
    number share = N(1), sum = N(0.0293641);
    if (x > N(16)) return 0;
    for (; x > N(0.69314718); x -= N(0.69314718)) share /= 2;
    sum = TIMES(sum, x) - N(0.1595332);
    sum = TIMES(sum, x) + N(0.4982926);
    sum = TIMES(sum, x) - N(0.9998684);
    return TIMES(TIMES(sum, x) + N(1), share);
}

/* ---- The front end. Its values are 64 times a sample's, which leaves integers their digits. ---- */

/* The cosine and the sine of turn / FFT of a circle, up to half of it. */
#define COSINE(turn) ((turn) <= FFT / 4 ? cosines[turn] : -cosines[FFT / 2 - (turn)])
#define SINE(turn) cosines[(turn) <= FFT / 4 ? FFT / 4 - (turn) : (turn) - FFT / 4]

/* The transform of FFT / 2 complex values, whose real and imaginary parts alternate. */
static void transform(number *z)
{
    for (int i = 2, j = 0; i < FFT; i += 2) {
        int bit = FFT / 2;
        for (; j & bit; bit /= 2) j ^= bit;
        j ^= bit;
        for (int part = 0; i < j && part < 2; part++) {
            number kept = z[i + part];
            z[i + part] = z[j + part];
            z[j + part] = kept;
        }
    }
    for (int half = 2, stride = FFT / 2; half < FFT; half *= 2, stride /= 2) {
        for (int k = 0, turn = 0; k < half; k += 2, turn += stride) {
            number c = COSINE(turn), s = SINE(turn);
            for (int i = k; i < FFT; i += 2 * half) {
                number *p = z + i, *q = p + half;
                number a = SHARE(q[0], c) + SHARE(q[1], s), b = SHARE(q[1], c) - SHARE(q[0], s);
                q[0] = p[0] - a;
                q[1] = p[1] - b;
                p[0] += a;
                p[1] += b;
            }
        }
    }
}

/* From that, the transform of the real values. No band reads the bins at either end. */
static void untangle(number *z)
{
    for (int bin = 1; bin <= FFT / 4; bin++) {
        number *p = z + 2 * bin, *q = z + FFT - 2 * bin, c = COSINE(bin), s = SINE(bin);
        number even_real = p[0] / 2 + q[0] / 2, even_imaginary = p[1] / 2 - q[1] / 2;
        number odd_real = p[1] / 2 + q[1] / 2, odd_imaginary = q[0] / 2 - p[0] / 2;
        number a = SHARE(odd_real, c) + SHARE(odd_imaginary, s);
        number b = SHARE(odd_imaginary, c) - SHARE(odd_real, s);
        p[0] = even_real + a;
        p[1] = even_imaginary + b;
        q[0] = even_real - a;
        q[1] = b - even_imaginary;
    }
}

static void add_frame(auricle_state *state)
{
    number *z = state->spectrum, *bands = state->bands + BANDS * state->frames++, mean;
    const number *weight = mel_weights;
    int32_t sum = 0;
    for (int i = 0; i < FRAME; i++) sum += state->frame[i];
    mean = (number)(sum * 64) / FRAME;
    for (int i = 0; i < FRAME; i++) {
        number sample = (number)(state->frame[i] * INT32_C(64)) - mean;
        z[i] = SHARE(sample, half_window[i < FRAME / 2 ? i : FRAME - 1 - i]);
    }
    for (int i = FRAME; i < FFT; i++) z[i] = 0;
    transform(z);
    untangle(z);
    for (int band = 0; band < BANDS; band++) {
        wide power = N($floor);
        for (const number *p = z + 2 * mel_starts[band]; p < z + 2 * mel_ends[band]; p += 2)
            power += ((wide)p[0] * p[0] + (wide)p[1] * p[1]) / 65536 * *weight++;
        bands[band] = TIMES(logarithm(power), N($slope)) - N($offset);
    }
}

/* ---- The network ---- */

static wide dot(const number *in, const int8_t *values, int count)
{
#ifdef AURICLE_INTEGER
    int32_t high = 0, low = 0;
    for (int i = 0; i < count; i++) {
        high += (in[i] >> 12) * values[i];
        low += (in[i] & 4095) * values[i];
    }
    return (wide)high * 4096 + low;
#else
    float sum = 0;
    for (int i = 0; i < count; i++) sum += in[i] * values[i];
    return sum;
#endif
}

static void dense(const Dense *layer, const number *in, number *out, int rectified)
{
    for (int row = 0; row < layer->outputs; row++) {
        wide sum = dot(in, layer->values + row * layer->inputs, layer->inputs);
        out[row] = TIMES((number)(sum / 128), layer->scales[row]) + layer->bias[row];
        if (rectified && out[row] < 0) out[row] = 0;
    }
}

static void run_stem(const number *bands, number *x)
{
    number cut[GROUP * PATCH_BANDS], found[PATCHES * FILTERS];
    for (int place = 0; place < PATCHES; place++) {
        for (int frame = 0; frame < GROUP; frame++)
            for (int i = 0; i < PATCH_BANDS; i++)
                cut[frame * PATCH_BANDS + i] = bands[frame * BANDS + place * PATCH_STRIDE + i];
        dense(&patch, cut, found + place * FILTERS, 1);
    }
    dense(&stem, found, x, 0);
}

/* `rows` are the block's inputs, the oldest first. `x` joins them, and becomes its output. */
static void run_block(const Block *block, int gap, number (*rows)[WIDTH], number *x)
{
    number mixed[WIDTH], inner[INNER], change[WIDTH];
    memmove(rows, rows + 1, (size_t)((TAPS - 1) * gap) * sizeof *rows);
    memcpy(rows + (TAPS - 1) * gap, x, sizeof *rows);
    for (int i = 0; i < WIDTH; i++) {
        wide sum = 0;
        for (int tap = 0; tap < TAPS; tap++) sum += (wide)block->taps[i * TAPS + tap] * rows[tap * gap][i];
        mixed[i] = NARROW(sum);
    }
    dense(&block->first, mixed, inner, 1);
    dense(&block->second, inner, change, 0);
    for (int i = 0; i < WIDTH; i++) x[i] += mixed[i] + change[i];
}

static void run_network(auricle_state *state, number *probabilities)
{
    number x[WIDTH], (*rows)[WIDTH] = state->history, most, sum = 0;
    run_stem(state->bands, x);
    for (int gap = 1; gap <= BLOCKS; rows += (TAPS - 1) * gap++ + 1) run_block(&blocks[gap - 1], gap, rows, x);
    dense(&classifier, x, probabilities, 0);
    most = probabilities[0];
    for (int i = 1; i < AURICLE_CLASSES; i++)
        if (probabilities[i] > most) most = probabilities[i];
    for (int i = 0; i < AURICLE_CLASSES; i++) sum += probabilities[i] = decay(most - probabilities[i]);
    for (int i = 0; i < AURICLE_CLASSES; i++) probabilities[i] = (number)((wide)probabilities[i] * N(1) / sum);
}

/* ---- Events ---- */

/* The time some steps before now, but not before the reset. */
static uint32_t time_before(const auricle_state *state, uint32_t steps)
{
    return state->steps > steps ? (state->steps - steps) * STEP_MILLISECONDS : 0;
}

static void decide(auricle_state *state, auricle_listener heard)
{
    auricle_event event = {0, 0, 0, 0};
    number most = 0;
    run_network(state, state->recent[state->steps++ % SMOOTHING]);
    for (int label = 1; label < AURICLE_CLASSES; label++) {
        number sum = 0;
        for (int i = 0; i < SMOOTHING; i++) sum += state->recent[i][label];
        if (sum > most) {
            most = sum;
            event.label = label;
        }
    }
    if (state->pause) {
        state->pause--;
    } else if (most >= N(AURICLE_THRESHOLD * SMOOTHING)) {
        state->pause = PAUSE;
        event.start = time_before(state, (uint32_t)(DELAY + lengths[event.label]));
        event.end = time_before(state, DELAY);
        event.probability = (int32_t)((wide)most * 10000 / N(SMOOTHING));
        heard(&event);
    }
}

void auricle_reset(auricle_state *state)
{
    number unused[AURICLE_CLASSES];
    memset(state, 0, sizeof *state);
    for (int i = 0; i < GROUP * BANDS; i++) state->bands[i] = N($silence);
    for (int step = 0; step < CONTEXT; step++) run_network(state, unused);
}

void auricle_push(auricle_state *state, const int16_t *samples, size_t count, auricle_listener heard)
{
    for (size_t i = 0; i < count; i++) {
        state->frame[state->held++] = samples[i];
        if (state->held < FRAME) continue;
        add_frame(state);
        state->held = FRAME - HOP;
        memmove(state->frame, state->frame + HOP, (FRAME - HOP) * sizeof *state->frame);
        if (state->frames < GROUP) continue;
        state->frames = 0;
        decide(state, heard);
    }
}

void auricle_finish(auricle_state *state, auricle_listener heard)
{
    const int16_t silence = 0;
    for (int32_t i = 0; i < (int32_t)TAIL * GROUP * HOP; i++) auricle_push(state, &silence, 1, heard);
}

#ifdef AURICLE_MAIN
#include <stdio.h>

static void print(const auricle_event *event)
{
    printf("%.3f %.3f %.4f %s\n", event->start / 1e3, event->end / 1e3, event->probability / 1e4,
           auricle_labels[event->label]);
    fflush(stdout);
}

int main(void)
{
    static auricle_state state;
    int16_t samples[HOP];
    size_t count;
    auricle_reset(&state);
    while ((count = fread(samples, sizeof *samples, HOP, stdin)) > 0) auricle_push(&state, samples, count, print);
    auricle_finish(&state, print);
    return 0;
}
#endif
#endif
