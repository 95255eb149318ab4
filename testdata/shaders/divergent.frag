#version 450
// What is hardest to run in lanes: arrays of its own, loops left in many ways, and samples and discards within them.
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

struct Item { bool seen; double weight; ivec2 at; };

float walk(int steps, inout uint state) {
    float total = 0;
    for (int i = 0; i < 6; i++) {
        for (int j = i; j < steps; j++) {
            uint high, carry;
            umulExtended(state, 2654435761u, high, state);
            state = uaddCarry(state, high, carry) + carry;
            if (state % 11 == 0) return total;
            if (state % 5 == 0) break;
            if (state % 97 == 1) discard;
            total += textureLod(picture, vec2(i, j) / 7, 0).g;
        }
        if (total > 3) continue;
        total += 0.125;
    }
    return -total;
}

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    Item items[5];
    for (int i = 0; i < 5; i++) items[i] = Item((p.x >> i & 1) != 0, double(p.y + i) / 80, p.yx * i);
    uint state = p.x * 131 + p.y;
    int k = p.x % 5;
    do {
        items[k].seen = !items[(k + 2) % 5].seen;
        switch (bitCount(items[k].at.y) & 3) {
        case 0: k++;
        case 1: state ^= findMSB(state); break;
        default: k += 2; continue;
        }
        k++;
    } while (k < 5);
    mat3 m = mat3(uv.x);
    m[p.y % 3][k % 3] = 0.5;
    colour = vec4(fract(walk(p.y & 7, state) / 4 + 0.3), items[p.y % 5].seen ? items[k % 5].weight : 0, m[p.x % 3][1], 1);
}
