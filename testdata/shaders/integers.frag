#version 450
// Integer arithmetic, bit fields, carries, and packing.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

uint hash(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

void main() {
    uvec2 p = uvec2(gl_FragCoord.xy);
    uint a = hash(p.x + 1000 * p.y), b = hash(a), high, low, sum;
    int s = int(a) >> (b & 31), offset = int(b % 17), count = int(a % 16), signedHigh, signedLow;
    switch (p.y % 8) {
    case 0: sum = a / (b >> 20 | 1) + a % (b >> 9 | 1) + s / int(b >> 24 | 1) + (abs(s) & 0xffff) % 7; break;
    case 1: sum = bitfieldExtract(a, offset, count) + bitfieldExtract(s, offset, count) + bitfieldInsert(a, b, offset, count); break;
    case 2: sum = bitfieldReverse(a) + bitCount(b) + 64 * findLSB(s) + 4096 * findMSB(s) + 262144 * findMSB(a >> count); break;
    case 3: sum = uaddCarry(a, b, high) + 3 * usubBorrow(a, b, low); sum += 5 * high + 7 * low; break;
    case 4: umulExtended(a, b, high, low); imulExtended(s, int(b), signedHigh, signedLow); sum = high + 3 * low + signedHigh + signedLow; break;
    case 5: sum = min(a, b) + 3 * max(s, 5) + 5 * clamp(s, -99, 99) + 7 * sign(s) + clamp(a, 1u << 30, 3u << 30) + ~a * -s; break;
    case 6: sum = packUnorm4x8(unpackUnorm4x8(a).wzyx) + packSnorm4x8(unpackSnorm4x8(b).yxwz) + packUnorm2x16(unpackUnorm2x16(a).yx); break;
    default: sum = packSnorm2x16(unpackSnorm2x16(a).yx) + packHalf2x16(unpackHalf2x16(b & 0xbfffbfffu | 0x04000400u).yx);
    }
    bvec3 larger = greaterThan(uvec3(a, b, p.x), uvec3(b, a << 1, p.y));
    color = unpackUnorm4x8(hash(sum + uint(any(larger)) + 2 * uint(all(not(larger)))));
}
