#version 450
// Each workgroup applies another function to its numbers.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { float numbers[]; };

void main() {
    float x = numbers[gl_GlobalInvocationID.x];
    switch (gl_WorkGroupID.x) {
    case 0: x = sin(x); break;
    case 1: x = cos(x); break;
    case 2: x = tan(x); break;
    case 3: x = asin(x); break;
    case 4: x = acos(x); break;
    case 5: x = atan(x); break;
    case 6: x = sinh(x); break;
    case 7: x = cosh(x); break;
    case 8: x = tanh(x); break;
    case 9: x = asinh(x); break;
    case 10: x = acosh(x); break;
    case 11: x = atanh(x); break;
    case 12: x = exp(x); break;
    case 13: x = exp2(x); break;
    case 14: x = log(x); break;
    case 15: x = log2(x); break;
    case 16: x = sqrt(x); break;
    case 17: x = floor(x); break;
    }
    numbers[gl_GlobalInvocationID.x] = x;
}
