#version 450
// The transcendental functions of GLSL.std.450, three to a band, amplified to show small errors.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    float x = uv.x * 2 - 1, y = fract(uv.y * 8) + 0.1;
    vec3 v;
    switch (int(uv.y * 8)) {
    case 0: v = vec3(sin(x * 40 * y), cos(x * 40 * y), tan(x * 1.3)); break;
    case 1: v = vec3(sinh(x * 2 * y), cosh(x * 2 * y), tanh(x * 3 * y)); break;
    case 2: v = vec3(asinh(x * 5 * y), acosh(2 + x * y * 0.9), atanh(x * y * 0.85)); break;
    case 3: v = vec3(exp(x * 2 * y), exp2(x * 3 * y), pow(x + 1, y * 2)); break;
    case 4: v = vec3(log((x + 1) * y), log2((x + 1) * 1000 * y), inversesqrt(x + 1.1) + sqrt(y)); break;
    case 5: v = vec3(atan(x * 8 * y), atan(x, y - 0.6), radians(x * 90) + degrees(y) / 100); break;
    case 6: v = vec3(asin(x * y * 0.9), acos(x * y * 0.9), fma(x, y, 0.25)) / 4; break;
    default: v = vec3(sin(x * 3000), cos(y * 1000), exp(-y * 30) * 100);
    }
    color = vec4(abs(fract(v * 2) * 2 - 1), 1);
}
