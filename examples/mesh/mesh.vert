#version 450
// Turns a mesh, and looks at it from five units away. docs/shaders.md has the command.
layout(push_constant) uniform View { float angle; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 place;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 facing;

void main() {
    float c = cos(angle), s = sin(angle);
    mat3 tilt = mat3(1, 0, 0, 0, 0.88, 0.47, 0, -0.47, 0.88), turn = tilt * mat3(c, 0, -s, 0, 1, 0, s, 0, c);
    vec3 seen = turn * position + vec3(0, 0, 5);
    const float near = 1, far = 10, zoom = 2.6;
    gl_Position = vec4(zoom * seen.xy, (seen.z - near) * far / (far - near), seen.z);
    uv = place;
    facing = turn * normal;
}
