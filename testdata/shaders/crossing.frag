#version 450
layout(location = 0) in vec2 uv;
layout(location = 1) flat in vec3 tint;
layout(location = 2) noperspective in float ramp;
layout(location = 0) out vec4 colour;

void main() {
    float across = dFdx(uv.x);
    if (length(uv - 0.3) < 0.1) discard;
    vec3 shade = tint * vec3(uv, 0.5 * ramp) + vec3(gl_FragCoord.zw, 4 * across) * 0.4;
    colour = vec4(gl_FrontFacing ? shade : shade.bgr, 1);
}
