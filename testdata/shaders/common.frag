#version 450
// The rounding, selecting and geometric functions of GLSL.std.450.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec2 p = vec2(uv.x * 8 - 4.01, fract(uv.y * 8) * 2 - 1.01);
    vec3 n = normalize(vec3(p * 0.5, 1)), i = normalize(vec3(0.9, p.y, -0.4)), v;
    float whole;
    int exponent;
    switch (int(uv.y * 8)) {
    case 0: v = vec3(floor(p.x), ceil(p.x), trunc(p.x)) / 8; break;
    case 1: v = vec3(round(p.x), roundEven(floor(p.x * 2) / 2), sign(p.y) * abs(p.x)) / 8; break;
    case 2: v = vec3(mod(p.x, 1.3), mod(p.x, -0.7), modf(p.x, whole) + whole / 8) / 3; break;
    case 3: v = vec3(frexp(p.x * 9, exponent) / 2, exponent / 16.0, ldexp(p.y, int(p.x)) / 16); break;
    case 4: v = vec3(smoothstep(-2, 3, p.x), step(p.x, p.y), mix(clamp(p.x, -1, 0.5), max(p.x, p.y), min(uv.x, 0.4))) / 3; break;
    case 5: v = reflect(i, n) / 3 + cross(i, n) / 4; break;
    case 6: v = refract(i, n, 1.3) / 2; break;
    default: v = faceforward(n, i, n.yzx) * distance(p, vec2(1)) / length(vec4(p, 4, 8));
    }
    color = vec4(v + 0.5, 1);
}
