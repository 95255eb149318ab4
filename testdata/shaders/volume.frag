#version 450
// A 3D image: sampled along a slanted plane, fetched and measured.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler3D cloud;

void main() {
    vec3 p = vec3(uv * 1.71 - 0.303, dot(uv, vec2(1.33, -0.61)));
    color = uv.x < 0.5 ? texture(cloud, p) : textureLodOffset(cloud, p, 1.5, ivec3(1, -2, 1));
    if (uv.y > 0.75) color = texelFetch(cloud, ivec3(gl_FragCoord.xyx) % textureSize(cloud, 0), 0);
}
