#version 450
// Structs, arrays, constant tables, globals and parameters that are written.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

struct Ball { vec2 centre; float radius; vec3 tints[2]; };
const vec3 palette[5] = vec3[](vec3(1, 0.2, 0.1), vec3(0.1, 0.8, 0.3), vec3(0.2, 0.3, 1), vec3(1, 1, 0), vec3(0.7));
int made = 1;

Ball make(float angle) {
    made += 2;
    return Ball(0.5 + 0.3 * vec2(cos(angle), sin(angle)), 0.1 + made * 0.01, vec3[](palette[made % 5], palette[made / 3]));
}

bool hit(in Ball ball, inout vec3 shade, out float depth) {
    depth = distance(ball.centre, uv) / ball.radius;
    if (depth > 1) return false;
    shade = mix(shade, ball.tints[int(depth * 6) & 1], 0.7);
    return true;
}

void main() {
    Ball balls[5];
    for (int i = 0; i < balls.length(); i++) balls[i] = make(i * 1.2);
    Ball copies[5] = balls;
    float depths[5] = float[](9, 9, 9, 9, 9);
    vec3 shade = vec3(0.1);
    int hits = 0;
    for (int i = 4; i >= 0; i--) hits += int(hit(copies[(i * 2) % 5], shade, depths[i]));
    int nearest = 0;
    for (int i = 1; i < 5; i++) nearest = depths[i] < depths[nearest] ? i : nearest;
    shade[hits % 3] += depths[(nearest + 1) % 5] / 12;
    color = vec4(shade, 1);
}
