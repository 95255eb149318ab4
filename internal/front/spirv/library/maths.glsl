#version 450
// The routines behind GLSL.std.450 that are too long to emit in line. After a change, run `go generate`.
//
// Each reduces its argument to a short interval and sums a Taylor series there, far enough for the remainder to
// be below half a unit in the last place. Parameters are const so that they are passed by value.

const float PI = 3.14159265358979, LN2 = 0.693147180559945, LOG2E = 1.44269504088896;
#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)

// Adding this rounds a small float to an integer, which the low bits of the sum then hold.
const float ROUNDER = 12582912.0;

// Returns x less the nearest multiple of pi/2, and a float whose low bits count that multiple.
// Pi/2 is taken in three parts, the first two so short that their multiples are exact.
vec2 reduceAngle(const float x) {
    float angle = x;
    if (abs(x) > 1e6) angle = 2 * PI * fract(x / (2 * PI)); // floats here are a sixteenth of a radian apart
    float count = fma(angle, 2 / PI, ROUNDER), k = ROUNDER - count;
    return vec2(fma(k, 7.549789954891882e-8, fma(k, 4.837512969970703e-4, fma(k, 1.5703125, angle))), count);
}

// Returns sin(r + quarters * pi/2), for r within pi/4 of zero.
float turnedSine(const float r, const uint quarters) {
    float z = r * r, y;
    if ((quarters & 1) == 0) {
        y = fma(fma(fma(fma(z, 1.0 / 362880, -1.0 / 5040), z, 1.0 / 120), z, -1.0 / 6), z * r, r);
    } else {
        y = fma(fma(fma(fma(fma(z, -1.0 / 3628800, 1.0 / 40320), z, -1.0 / 720), z, 1.0 / 24), z, -0.5), z, 1.0);
    }
    return (quarters & 2) == 0 ? y : -y;
}

float sine(const float x) {
    vec2 reduced = reduceAngle(x);
    return turnedSine(reduced.x, floatBitsToUint(reduced.y));
}

float cosine(const float x) {
    vec2 reduced = reduceAngle(x);
    return turnedSine(reduced.x, floatBitsToUint(reduced.y) + 1);
}

float tangent(const float x) { return sine(x) / cosine(x); }

float arcTangent2(const float y, const float x) {
    float near = min(abs(x), abs(y)), far = max(abs(x), abs(y));
    float t = far == 0 ? 0 : near / far, angle = 0;
    if (t > 0.414213562) { // tan(pi/8)
        t = (t - 1) / (t + 1);
        angle = PI / 4;
    }
    float z = t * t;
    float series = fma(fma(fma(z, -1.0 / 15, 1.0 / 13), z, -1.0 / 11), z, 1.0 / 9);
    angle += fma(fma(fma(fma(series, z, -1.0 / 7), z, 1.0 / 5), z, -1.0 / 3), z * t, t);
    if (abs(y) > abs(x)) angle = PI / 2 - angle;
    if (x < 0) angle = PI - angle;
    if (isnan(x) || isnan(y)) return NAN;
    return floatBitsToInt(y) < 0 ? -angle : angle;
}

float arcTangent(const float x) { return arcTangent2(x, 1); }
float arcSine(const float x) { return arcTangent2(x, sqrt((1 - x) * (1 + x))); }
float arcCosine(const float x) { return arcTangent2(sqrt((1 - x) * (1 + x)), x); }

float powerOfTwo(const int n) { return intBitsToFloat((n + 127) << 23); }

float exponential2(const float x) {
    if (!(abs(x) < 160)) return x < 0 ? 0 : x * INFINITY;
    float rounded = x + ROUNDER, f = (x - (rounded - ROUNDER)) * LN2;
    int n = floatBitsToInt(rounded) - floatBitsToInt(ROUNDER);
    float series = fma(fma(fma(f, 1.0 / 5040, 1.0 / 720), f, 1.0 / 120), f, 1.0 / 24);
    series = fma(fma(fma(fma(series, f, 1.0 / 6), f, 0.5), f, 1.0), f, 1.0);
    return series * powerOfTwo(n >> 1) * powerOfTwo(n - (n >> 1));
}

// Denormal numbers count as zero, as Vulkan allows.
float logarithm2(const float x) {
    int bits = floatBitsToInt(x);
    if (uint(bits - 0x00800000) >= 0x7f000000u) return abs(x) < 1.2e-38 ? -INFINITY : x < 0 ? NAN : x;
    int exponent = (bits - 0x3f3504f3) >> 23; // leaves m between sqrt(1/2) and sqrt(2)
    float m = intBitsToFloat(bits - (exponent << 23)), s = (m - 1) / (m + 1), z = s * s;
    const float K = 2 * LOG2E;
    return fma(fma(fma(fma(fma(z, K / 9, K / 7), z, K / 5), z, K / 3), z, K), s, float(exponent));
}

float exponential(const float x) { return exponential2(x * LOG2E); }
float logarithm(const float x) { return logarithm2(x) * LN2; }
float power(const float x, const float y) { return exponential2(y * logarithm2(x)); }

// Near zero the usual formulas cancel, so the odd functions start their series there.
float hyperbolicSine(const float x) {
    float z = x * x, e = exponential(x);
    return z < 0.0625 ? fma(fma(z, 1.0 / 120, 1.0 / 6), z * x, x) : 0.5 * (e - 1 / e);
}

float hyperbolicCosine(const float x) {
    float e = exponential(x);
    return 0.5 * (e + 1 / e);
}

float hyperbolicTangent(const float x) {
    float z = x * x;
    if (z < 0.01) return fma(fma(z, 2.0 / 15, -1.0 / 3), z * x, x);
    return 1 - 2 / (exponential(2 * x) + 1);
}

float areaSine(const float x) {
    float z = x * x;
    if (z < 0.01) return fma(fma(z, 3.0 / 40, -1.0 / 6), z * x, x);
    return sign(x) * logarithm(abs(x) + sqrt(z + 1));
}

float areaCosine(const float x) { return logarithm(x + sqrt((x - 1) * (x + 1))); }

float areaTangent(const float x) {
    float z = x * x;
    if (z < 0.01) return fma(fma(z, 1.0 / 5, 1.0 / 3), z * x, x);
    return 0.5 * logarithm((1 + x) / (1 - x));
}

// Square roots where the machine has none: halving the exponent gives four bits, and each step doubles them.
float softSqrt(const float x) {
    if (!(x > 0 && x < INFINITY)) return x < 0 ? NAN : x;
    float root = uintBitsToFloat((floatBitsToUint(x) >> 1) + 0x1fc00000u);
    for (int i = 0; i < 3; i++) root = 0.5 * (root + x / root);
    return root;
}

double softSqrt64(const double x) {
    if (!(x > 0 && x < double(INFINITY))) return x < 0 ? double(NAN) : x;
    double root = packDouble2x32(uvec2(0, (unpackDouble2x32(x).y >> 1) + 0x1ff80000u));
    for (int i = 0; i < 5; i++) root = 0.5 * (root + x / root);
    return root;
}

uint floatToHalf(const float x) {
    uint sign = floatBitsToUint(x) >> 31 << 15, bits = floatBitsToUint(abs(x));
    if (!(abs(x) < 65520)) return sign | (isnan(x) ? 0x7e00u : 0x7c00u);
    // Beside one half, floats are as far apart as denormal halves are.
    if (abs(x) < 1.0 / 16384) return sign | floatBitsToUint(abs(x) + 0.5) - floatBitsToUint(0.5);
    return sign | (bits - (112u << 23) + 0xfffu + (bits >> 13 & 1)) >> 13;
}

float halfToFloat(const uint bits) {
    uint size = bits & 0x7fffu;
    float x = size < 0x400u ? float(size) / 16777216 : uintBitsToFloat((size << 13) + ((size < 0x7c00u ? 112u : 224u) << 23));
    return bits >= 0x8000u ? -x : x;
}

float roundToHalf(const float x) { return halfToFloat(floatToHalf(x)); }
float quantizeToHalf(const float x) { return abs(x) < 1.0 / 16384 ? x * 0 : roundToHalf(x); }

// Returns x as a half with no sign and without the lowest bits of its fraction. Only infinity becomes infinite.
float quantizeUnsignedFloat(const float x, const uint dropped) {
    if (isnan(x) || x == INFINITY) return x;
    return halfToFloat(floatToHalf(x > 0 ? min(x, 65504) : 0) >> dropped << dropped);
}

// Returns the nearest multiple of 1 / steps from least to 1.
float quantizeNormalised(const float x, const float least, const float steps) {
    return isnan(x) ? 0 : roundEven(clamp(x, least, 1) * steps) / steps;
}

void main() {}
