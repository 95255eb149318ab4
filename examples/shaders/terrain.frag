#version 450
// A ray-marched landscape: the picture in the README.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

const vec3 SUN = normalize(vec3(-0.75, 0.3, 0.6));

float lattice(ivec2 p) {
    uint h = uint(p.x) * 0x8da6b343u + uint(p.y) * 0xd8163841u;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return float(h >> 16) / 65535;
}

float noise(vec2 p) {
    vec2 cell = floor(p), f = smoothstep(0, 1, p - cell);
    ivec2 i = ivec2(cell);
    return mix(mix(lattice(i), lattice(i + ivec2(1, 0)), f.x), mix(lattice(i + ivec2(0, 1)), lattice(i + 1), f.x), f.y);
}

float fractal(vec2 p, int octaves) {
    float sum = 0, weight = 0.5;
    for (int i = 0; i < octaves; i++, weight *= 0.46) {
        sum += weight * noise(p);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p + 7;
    }
    return sum;
}

float height(vec2 p, int octaves) {
    float h = fractal(p * 0.35, octaves);
    return 5.5 * h * h * smoothstep(2, 9, length(p * vec2(1.6, 1))) - 0.55;
}

vec3 sky(vec3 ray) {
    float glow = max(dot(ray, SUN), 0);
    vec3 air = mix(vec3(0.95, 0.62, 0.42), vec3(0.1, 0.25, 0.6), pow(clamp(ray.y * 2.2, 0.001, 1), 0.6));
    return air + vec3(1, 0.6, 0.25) * 0.5 * pow(glow, 8);
}

vec3 trace(vec3 from, vec3 ray) {
    float t = 0.1;
    for (int i = 0; i < 90; i++) {
        vec3 p = from + ray * t;
        float above = p.y - height(p.xz, 5);
        if (above < 0.003 * t) break;
        t += above * 0.55;
        if (t > 40 || p.y > 4) {
            float cloud = smoothstep(0.45, 0.8, fractal(ray.xz / (ray.y + 0.1) * vec2(0.9, 1.8), 5));
            return mix(sky(ray), vec3(1, 0.8, 0.72), cloud * 0.7);
        }
    }
    vec2 p = (from + ray * t).xz, e = vec2(0.01, 0);
    float h = height(p, 8);
    vec3 normal = normalize(vec3(h - height(p + e, 8), e.x, h - height(p + e.yx, 8)));
    vec3 ground = mix(vec3(0.2, 0.15, 0.12), vec3(0.05, 0.13, 0.04), smoothstep(0.55, 0.8, normal.y) * (1 - smoothstep(0.3, 1, h)));
    ground = mix(ground, vec3(0.9), smoothstep(1.7, 2.1, h + normal.y));
    vec3 light = vec3(1.7, 1.1, 0.7) * max(dot(normal, SUN), 0) + vec3(0.2, 0.28, 0.45) * normal.y;
    return mix(sky(ray * vec3(1, 0.6, 1)), ground * light, exp(-0.0012 * t * t));
}

void main() {
    vec3 eye = vec3(0, 0.45, 0), ray = normalize(vec3((uv.x - 0.5) * 2.4, 0.62 - uv.y, 1.3)), shade;
    vec3 surface = eye - ray * (eye.y / ray.y);
    if (ray.y < -0.01 && height(surface.xz, 5) < 0 && surface.z < 8) {
        vec3 normal = normalize(vec3(0, 1, 0.03 * (noise(surface.xz * vec2(3, 22)) - 0.5)));
        shade = mix(vec3(0.01, 0.04, 0.06), trace(surface, reflect(ray, normal)), 0.2 + 0.7 * pow(1 + ray.y, 4));
    } else {
        shade = trace(eye, ray);
    }
    color = vec4(sqrt(shade), 1);
}
