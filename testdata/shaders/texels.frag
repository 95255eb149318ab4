#version 450
// Fetches, gathers and queries.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D picture;

void main() {
    ivec2 size = textureSize(picture, 0), p = ivec2(gl_FragCoord.xy) % (size - 2);
    vec2 between = (vec2(ivec2(gl_FragCoord.xy) - 20) + 0.1) / size;
    const ivec2 offsets[] = {ivec2(-2, 0), ivec2(1, 3), ivec2(4, -1), ivec2(0, 2)};
    switch (int(uv.y * 4)) {
    case 0: color = texelFetch(picture, p, 0) * textureQueryLevels(picture); break;
    case 1: color = texelFetchOffset(picture, p, 0, ivec2(2, 1)) * size.y / size.x; break;
    case 2: color = uv.x < 0.5 ? textureGather(picture, between, 1) : textureGatherOffset(picture, between, ivec2(3, -2), 2).wzyx; break;
    default: color = textureGatherOffsets(picture, between, offsets).yzwx;
    }
}
