#version 450
// Sampling with offsets, projection, gradients and a bias, across the edges of the texture.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D picture;

vec4 blurred(sampler2D source, vec2 p) { return (texture(source, p) + texture(source, p + 0.03)) / 2; }

void main() {
    vec2 p = vec2(uv.x * 3 - 1.2, fract(uv.y * 4) * 1.7 - 0.4);
    vec4 bands[] = {
        textureOffset(picture, p, ivec2(-3, 5)),
        textureProj(picture, vec3(p, 0.5 + uv.x)),
        mix(textureLod(picture, p, 2), textureGrad(picture, p.yx, vec2(0.1, 0), vec2(0, 0.1)), uv.x),
        blurred(picture, p) * texture(picture, p * 0.2, 1.5),
    };
    color = bands[int(uv.y * 4)];
}
