#version 450
// Depth comparisons, filtered and gathered.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2DShadow depths;

void main() {
    vec3 p = vec3(uv * 1.3, 0.1 + uv.y * 0.8);
    color = vec4(texture(depths, p), textureProj(depths, vec4(p, 1.5)), textureGather(depths, (floor(p.xy * 32) + 0.1) / 32, p.z).y, 1);
}
