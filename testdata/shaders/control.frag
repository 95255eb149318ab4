#version 450
// Loops, switches that fall through, early returns, and discard inside a function.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

int collatz(int n) {
    int steps = 0;
    do {
        if (n == 1) return steps;
        n = (n & 1) == 0 ? n / 2 : 3 * n + 1;
    } while (++steps < 40);
    return -1;
}

float keep(vec2 p) {
    for (int ring = 1; ring < 4; ring++) {
        if (abs(length(p) - 0.13 * ring) < 0.02) discard;
    }
    return length(p);
}

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy) / 2;
    color = vec4(collatz(p.x + p.y + 1) / 40.0, 0, keep(uv - 0.5), 1);
    for (int i = 0; i < 6; i++) {
        if ((p.x + i) % 3 == 0 || (p.y > 9 && p.y % (i + 2) == 0)) continue;
        switch ((p.y + i) % 5) {
        case 0: color.g += 0.05;
        case 1: color.g += 0.1; break;
        case 3: if (p.x > 30) return;
        default: color.r *= 0.9;
        }
        if (color.g > 0.35) break;
    }
    color.b = 1 - color.b;
}
