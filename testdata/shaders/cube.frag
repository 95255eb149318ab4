#version 450
// A cube, seen all round, so that every face and edge is crossed.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform samplerCube sky;

void main() {
    vec2 angle = uv * vec2(6.2832, 3.1416);
    vec3 direction = vec3(cos(angle.x) * sin(angle.y), cos(angle.y), sin(angle.x) * sin(angle.y));
    color = textureLod(sky, 3 * direction, uv.x) * textureSize(sky, 0).x / 32;
}
