#version 450
// An array of images: sampled, fetched, gathered and measured.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2DArray pictures;

void main() {
    vec3 p = vec3(uv * 3.1 - 1.02, uv.x * 6.03 - 1.4);
    if (uv.y < 0.5) color = texture(pictures, p);
    else if (uv.y < 0.75) color = textureGather(pictures, vec3((floor(p.xy * 32) + 0.1) / 32, p.z), 2);
    else color = texelFetch(pictures, ivec3(gl_FragCoord.xyx) % textureSize(pictures, 0), 0);
}
