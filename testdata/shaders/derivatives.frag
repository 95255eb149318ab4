#version 450
// Derivatives in straight code, in a function, in a loop, and after fragments part ways and join again.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

float line(float f) { return clamp(abs(fract(f) - 0.5) / fwidth(f), 0, 1); }

void main() {
    vec2 p = uv * uv * 3;
    float wave = sin(p.x * 3) * cos(p.y * 2), sum = 0, f = wave;
    for (int i = 0; i < int(gl_FragCoord.x) % 3; i++) f = f * 0.9 + 0.05;
    if (gl_FragCoord.y < 32) f += dFdyFine(p.y) * 4;
    for (int i = 1; i < 4; i++) {
        sum += dFdxFine(wave * i) - dFdy(p.y * p.y) / i;
        if (gl_FragCoord.x > 48 && i == 2) sum += dFdxFine(sum);
    }
    color = vec4(line(p.x * 2 + p.y), sum * 0.5 + 0.5, dFdxFine(f) + dFdyFine(f) + 0.5, 1);
}
