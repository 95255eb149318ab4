#version 450
// Triangles that cross one another, the near and far planes, the eye's own plane and a clip distance.
layout(location = 0) out vec2 uv;
layout(location = 1) flat out vec3 tint;
layout(location = 2) noperspective out float ramp;
out float gl_ClipDistance[1];

const vec3 corners[] = {
    {-2, -1, 2}, {2, -1.5, 5}, {0, 2, 3}, {2, -1, 2}, {-2, -1.5, 5}, {0.3, 2, 3.2},
    {-3, 1, 12}, {3, 1.2, 12}, {0.2, 0.6, -2}, {-0.9, -0.2, 0.5}, {-0.2, -0.9, 1.5}, {-1.5, 0.9, 2.5},
};

void main() {
    vec3 p = corners[gl_VertexIndex];
    gl_Position = vec4(p.xy, (p.z - 1) * 10 / 9, p.z);
    gl_ClipDistance[0] = 1.6 - p.x;
    uv = vec2(gl_VertexIndex % 3 == 1, gl_VertexIndex % 3 == 2);
    tint = vec3(gl_VertexIndex & 1, gl_VertexIndex >> 1 & 1, gl_VertexIndex >> 2 & 1) * 0.6 + 0.3;
    ramp = gl_VertexIndex % 3;
}
