#version 450
// Mipmaps: levels of detail from the quad's derivatives, with a bias, from gradients, and given outright.
// Lavapipe approximates logarithms and keeps one level for a quad, so scales are powers of two and levels span quads.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D picture;

void main() {
    vec2 p = (uv * mat2(4.8, 2, -3.6, 3) - 1.3) * (1 + int(gl_FragCoord.x) / 48);
    switch (int(uv.y * 4)) {
    case 0: color = texture(picture, p); break;
    case 1: color = texture(picture, p * 0.5, 1.25); break;
    case 2: color = textureGrad(picture, p, vec2(0.125, 0), vec2(0, 0.05)); break;
    default:
        int level = int(uv.x * 4);
        color = mix(textureLod(picture, p, int(gl_FragCoord.x) / 2 * 0.147 - 1), texelFetch(picture, textureSize(picture, level) - 1, level), 0.3);
    }
    color.b *= textureQueryLevels(picture) / 8.0;
}
