#version 450
// Specialisation constants at their defaults, with what is computed from them, and doubles.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(constant_id = 0) const int STRIPES = 5;
layout(constant_id = 1) const float GAIN = 0.75;
layout(constant_id = 7) const bool FLIP = false;
const int STEPS = STRIPES * 2 - 3;
const uint SHIFT = STRIPES > 4 && !FLIP ? 2 : 1;

void main() {
    float levels[STEPS];
    for (int i = 0; i < STEPS; i++) levels[i] = GAIN * i / (STEPS >> SHIFT) / 6;
    dvec2 fine = 1 + dvec2(uv) * 1e-10lf;
    double root = sqrt(dot(fine, fine) / 2) - 1;
    color = vec4(levels[int(uv.x * STEPS)], root * 1e10lf, fract((fine.y - 1) * 3.3e10lf), 1);
    if (FLIP) color = color.bgra;
}
