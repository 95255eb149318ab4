#version 450
// A texture under one distant light.
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 facing;
layout(location = 0) out vec4 colour;

void main() {
    float light = 0.3 + 0.9 * max(dot(normalize(facing), normalize(vec3(0.5, -0.6, -0.7))), 0);
    colour = vec4(light * texture(picture, uv).rgb, 1);
}
