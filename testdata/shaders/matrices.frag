#version 450
// Products, inverses and dynamic indexing of matrices that are square or not.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    mat2 a = mat2(2, uv.x, uv.y, 1.5);
    mat3 b = mat3(2, uv, uv.yx, 0.3, -0.4, 0.2, 3) + mat3(1);
    mat4 c = mat4(b) + outerProduct(vec4(uv, 0.3, 0.2), vec4(0.1, uv.yx, 0.4));
    mat2x3 tall = mat2x3(b[0], b[1] - 1);
    mat3x2 wide = transpose(tall) * 0.5;
    int i = int(uv.x * 3), j = int(uv.y * 12) % 3;
    vec3 v;
    switch (int(uv.y * 4)) {
    case 0: v = vec3(inverse(a) * uv, determinant(a) / 4); break;
    case 1: v = vec3(uv, 1) * inverse(b) + determinant(b) / 40; break;
    case 2: v = (inverse(c) * vec4(uv, 1, 0.5)).xyw + determinant(c) / 80; break;
    default:
        b[i][j] = 0.25;
        v = (tall * wide)[i] / 16 + tall * (wide * b[j]) / 32 + matrixCompMult(b, b)[j][i] / 32;
    }
    color = vec4(v, 1);
}
