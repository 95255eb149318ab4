#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Numbers of 8, 16 and 64 bits.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    uvec2 p = uvec2(gl_FragCoord.xy);
    uint64_t wide = pack64(p + 1) * 0x9e3779b97f4a7c15ul;
    wide ^= wide / (p.x + 3) >> (p.y & 63);
    i8vec4 bytes = unpack8(int(wide >> 20));
    int16_t narrow = int16_t(bytes.x) * int16_t(bytes.w) + int16_t(bytes.y / int8_t(3));
    f16vec2 h = f16vec2(uv);
    float16_t shade = clamp(sqrt(dot(h, h)) * 0.5hf + floor(h.y * 3.0hf) / 8.0hf, 0.0hf, sin(h.x + 1.0hf));
    color = vec4(double(wide) / 1.9e19lf, narrow / 32768.0 + 0.5, shade, 1);
}
