#version 450
#extension GL_EXT_buffer_reference : require
// The software sampler, and all other access to images, after "Image Operations" in the Vulkan specification.
// After a change, run `go generate`.
//
// Every routine is inlined, and `shape` is always a constant, so only the code for that shape remains. Routines
// that the compiler calls have const parameters, which are passed by value. Integer texels travel in the bits
// of floats.

// These mirror rivet_shader.h.
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Image {
    int width, height, depth, levels, format, samples;
    int levelStart[16];
    uint spare[2];
    uint words[];
};
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Sampler {
    int magFilter, minFilter, mipFilter, compare;
    int wrapX, wrapY, wrapZ;
};
const int HEADER_WORDS = 24;
const int RGBA8_UNORM = 0, RGBA8_UINT = 1, R32_FLOAT = 2, R32_UINT = 3, RGBA32 = 4;
const int NEAREST = 0, LINEAR = 1;
const int REPEAT = 0, MIRRORED_REPEAT = 1, CLAMP_TO_EDGE = 2, CLAMP_TO_BORDER = 3, MIRROR_CLAMP_TO_EDGE = 4;

// These mirror spirv.Dimension.
const int LINE = 0, PLANE = 1, VOLUME = 2, CUBE = 3, LINES = 4, PLANES = 5, MULTISAMPLE = 6, MULTISAMPLES = 7, CUBES = 8;

bool isLine(int shape) { return shape == LINE || shape == LINES; }
bool isCube(int shape) { return shape == CUBE || shape == CUBES; }

// Layers do not shrink from one level to the next.
ivec3 levelSize(int shape, Image image, int level) {
    ivec3 size = ivec3(image.width, image.height, image.depth);
    if (level > 0) size = max(size >> ivec3(level, level, shape == VOLUME ? level : 0), 1);
    return size;
}

// ---- Single texels

vec4 decode(Image image, int start, int index) {
    int format = image.format;
    if (format <= RGBA8_UINT) {
        uvec4 bytes = uvec4(image.words[start + index]) >> uvec4(0, 8, 16, 24) & 255;
        if (format == RGBA8_UNORM) return vec4(bytes) * (1.0 / 255);
        return uintBitsToFloat(bytes);
    }
    if (format != RGBA32) return uintBitsToFloat(uvec4(image.words[start + index], 0, 0, format == R32_UINT ? 1 : 0x3f800000));
    int at = start + 4 * index;
    return uintBitsToFloat(uvec4(image.words[at], image.words[at + 1], image.words[at + 2], image.words[at + 3]));
}

// Returns the number of a texel within its level, or -1 if the image has no such texel.
int locate(int shape, Image image, ivec3 p, int level, int sampleNumber) {
    if (uint(level) >= image.levels) return -1;
    ivec3 size = levelSize(shape, image, level);
    if (uint(p.x) >= size.x || uint(p.y) >= size.y || uint(p.z) >= size.z) return -1;
    int index = (p.z * size.y + p.y) * size.x + p.x;
    if (shape != MULTISAMPLE && shape != MULTISAMPLES) return index;
    return uint(sampleNumber) < image.samples ? index * image.samples + sampleNumber : -1;
}

vec4 loadTexel(const int shape, const Image image, const ivec3 p, const int level, const int sampleNumber) {
    int index = locate(shape, image, p, level, sampleNumber);
    if (index < 0) return vec4(0);
    return decode(image, image.levelStart[level], index);
}

void storeTexel(const int shape, const Image image, const ivec3 p, const int level, const int sampleNumber, const vec4 texel) {
    int index = locate(shape, image, p, level, sampleNumber);
    if (index < 0) return;
    int start = image.levelStart[level], format = image.format;
    uvec4 bits = floatBitsToUint(texel);
    if (format == RGBA32) {
        int at = start + 4 * index;
        image.words[at] = bits.r, image.words[at + 1] = bits.g, image.words[at + 2] = bits.b, image.words[at + 3] = bits.a;
    } else if (format <= RGBA8_UINT) {
        if (format == RGBA8_UNORM) bits = uvec4(clamp(texel, 0, 1) * 255 + 0.5);
        bits = (bits & 255) << uvec4(0, 8, 16, 24);
        image.words[start + index] = bits.r | bits.g | bits.b | bits.a;
    } else {
        image.words[start + index] = bits.r;
    }
}

// Returns where an atomic operation works, in words from the start of the image. Outside it, that is a spare word.
int texelWord(const int shape, const Image image, const ivec3 p, const int level, const int sampleNumber) {
    int index = locate(shape, image, p, level, sampleNumber);
    return index < 0 ? HEADER_WORDS - 1 : HEADER_WORDS + image.levelStart[level] + index;
}

// ---- Cubes

// Returns v as the face sees it: right, down and outwards.
vec3 onFace(int face, vec3 v) {
    float side = (face & 1) == 0 ? 1 : -1;
    if (face < 2) return vec3(-side * v.z, -v.y, side * v.x);
    if (face < 4) return vec3(v.x, side * v.z, side * v.y);
    return vec3(side * v.x, -v.y, side * v.z);
}

vec3 offFace(int face, vec3 v) {
    float side = (face & 1) == 0 ? 1 : -1;
    if (face < 2) return vec3(side * v.z, -v.y, -side * v.x);
    if (face < 4) return vec3(v.x, side * v.z, side * v.y);
    return vec3(side * v.x, -v.y, side * v.z);
}

int faceOf(vec3 direction) {
    vec3 size = abs(direction);
    if (size.z >= size.x && size.z >= size.y) return 4 + int(direction.z < 0);
    return size.y >= size.x ? 2 + int(direction.y < 0) : int(direction.x < 0);
}

vec2 project(int face, vec3 direction) {
    vec3 v = onFace(face, direction);
    return v.xy * (0.5 / v.z) + 0.5;
}

// Returns the texel that stands for one just past the edge of a face, so that filtering shows no seams.
ivec3 acrossEdge(ivec3 p, int size) {
    if (uint(p.x) < size && uint(p.y) < size) return p;
    int face = p.z % 6;
    vec3 direction = offFace(face, vec3(vec2(2 * p.xy + 1) / size - 1, 1));
    int next = faceOf(direction);
    return ivec3(clamp(ivec2(project(next, direction) * size), 0, size - 1), p.z - face + next);
}

// ---- Filtering

// Brings a texel number into 0 to size - 1, or returns -1 for the border.
int wrap(int mode, int i, int size) {
    if (uint(i) < size) return i;
    if (mode == CLAMP_TO_BORDER) return -1;
    int mirrored = i < 0 ? ~i : i;
    if (mode >= CLAMP_TO_EDGE) return clamp(mode == CLAMP_TO_EDGE ? i : mirrored, 0, size - 1);
    int within = int(uint(mirrored) % size);
    bool backwards = mode == REPEAT ? i < 0 : (uint(mirrored) / size & 1) != 0;
    return backwards ? size - 1 - within : within;
}

// A Span is two neighbouring texels along one axis, and the weight of the second.
struct Span { int low, high; float weight; };

Span span(int shape, int mode, float coordinate, int size, int offset, bool linear) {
    float u = clamp(coordinate * size - (linear ? 0.5 : 0.0), -1e9, 1e9);
    int i = int(u);
    i -= int(float(i) > u);
    float weight = linear ? u - i : 0;
    if (isCube(shape)) return Span(linear ? i : clamp(i, 0, size - 1), i + 1, weight);
    return Span(wrap(mode, i + offset, size), wrap(mode, i + offset + 1, size), weight);
}

// A Lookup is what stays the same for all texels of one sample.
struct Lookup {
    int shape;
    Image image;
    Sampler sampler_;
    vec3 position;
    int layer;
    ivec3 offset;
    bool compares;
    float reference;
};

Lookup lookup(int shape, Image image, Sampler sampler_, vec4 p, ivec3 offset, bool compares, float reference) {
    int layer = 0;
    if (shape == LINES || shape == PLANES || shape == CUBES) {
        layer = int(roundEven(clamp(p.w, 0, (shape == CUBES ? image.depth / 6 : image.depth) - 1)));
    }
    if (isCube(shape)) {
        int face = faceOf(p.xyz);
        p.xy = clamp(project(face, p.xyz), 0, 1);
        layer = 6 * layer + face;
    }
    return Lookup(shape, image, sampler_, p.xyz, layer, offset, compares, reference);
}

vec4 tap(Lookup at, int start, ivec3 size, ivec3 p) {
    if (isCube(at.shape)) p = acrossEdge(p, size.x);
    vec4 texel = vec4(0);
    if ((p.x | p.y | p.z) >= 0) texel = decode(at.image, start, (p.z * size.y + p.y) * size.x + p.x);
    if (!at.compares) return texel;
    // Vulkan numbers its comparisons by the outcomes that pass: less 1, equal 2, greater 4.
    int outcome = at.reference < texel.r ? 1 : at.reference == texel.r ? 2 : 4;
    return vec4((at.sampler_.compare & outcome) != 0);
}

vec4 blend(vec4 a, vec4 b, float weight) { return a + (b - a) * weight; }

vec4 filterLevel(Lookup at, int level, bool linear) {
    ivec3 size = levelSize(at.shape, at.image, level);
    int start = at.image.levelStart[level];
    Span x = span(at.shape, at.sampler_.wrapX, at.position.x, size.x, at.offset.x, linear);
    Span y = Span(0, 0, 0), z = Span(at.layer, 0, 0);
    if (!isLine(at.shape)) y = span(at.shape, at.sampler_.wrapY, at.position.y, size.y, at.offset.y, linear);
    if (at.shape == VOLUME) z = span(at.shape, at.sampler_.wrapZ, at.position.z, size.z, at.offset.z, linear);
    vec4 first;
    for (bool second = false;; second = true) {
        int slice = at.shape == VOLUME && second ? z.high : z.low;
        vec4 texel = tap(at, start, size, ivec3(x.low, y.low, slice));
        if (!linear) return texel;
        texel = blend(texel, tap(at, start, size, ivec3(x.high, y.low, slice)), x.weight);
        if (!isLine(at.shape)) {
            vec4 below = tap(at, start, size, ivec3(x.low, y.high, slice));
            texel = blend(texel, blend(below, tap(at, start, size, ivec3(x.high, y.high, slice)), x.weight), y.weight);
        }
        if (at.shape != VOLUME) return texel;
        if (second) return blend(first, texel, z.weight);
        first = texel;
    }
}

// Returns the level, with its fraction, that a level of detail stands for.
float chooseLevel(Image image, Sampler sampler_, float lod) {
    float level = clamp(lod, 0, image.levels - 1);
    return sampler_.mipFilter == LINEAR ? level : float(int(level + 0.49999));
}

vec4 sampleImage(const int shape, const Image image, const Sampler sampler_, const vec4 p, const ivec3 offset,
                 const bool compares, const float reference, const float lod) {
    Lookup at = lookup(shape, image, sampler_, p, offset, compares, reference);
    bool minifies = lod > 0, linear = (minifies ? sampler_.minFilter : sampler_.magFilter) == LINEAR;
    float level = minifies ? chooseLevel(image, sampler_, lod) : 0, weight = level - int(level);
    vec4 first;
    for (int second = 0;; second++) {
        vec4 texel = filterLevel(at, minifies ? int(level) + second : 0, linear);
        if (weight == 0) return texel;
        if (second == 1) return blend(first, texel, weight);
        first = texel;
    }
}

vec4 gatherTexels(const int shape, const Image image, const Sampler sampler_, const vec4 p, const ivec3 offset,
                  const bool compares, const float reference, const int component) {
    Lookup at = lookup(shape, image, sampler_, p, offset, compares, reference);
    ivec3 size = levelSize(shape, image, 0);
    Span x = span(shape, sampler_.wrapX, at.position.x, size.x, offset.x, true);
    Span y = span(shape, sampler_.wrapY, at.position.y, size.y, offset.y, true);
    vec4 texels = vec4(0);
    for (int i = 0; i < 4; i++) {
        ivec3 corner = ivec3(i == 1 || i == 2 ? x.high : x.low, i < 2 ? y.high : y.low, at.layer);
        texels = vec4(texels.yzw, tap(at, image.levelStart[0], size, corner)[component & 3]);
    }
    return texels;
}

// ---- Queries

// Returns the level of detail at p, given how p changes from one pixel to the next.
float levelOfDetail(const int shape, const Image image, const vec3 p, const vec3 dx, const vec3 dy) {
    vec3 size = vec3(image.width, image.height, shape == VOLUME ? image.depth : 0), across = dx, down = dy;
    if (isCube(shape)) {
        int face = faceOf(p);
        vec3 v = onFace(face, p);
        across = onFace(face, dx), down = onFace(face, dy);
        across = (across - v * (across.z / v.z)) * (0.5 / v.z);
        down = (down - v * (down.z / v.z)) * (0.5 / v.z);
    }
    across *= size, down *= size;
    return 0.5 * log2(max(dot(across, across), dot(down, down)));
}

vec2 queryLod(const int shape, const Image image, const Sampler sampler_, const vec3 p, const vec3 dx, const vec3 dy) {
    float lod = levelOfDetail(shape, image, p, dx, dy);
    return vec2(chooseLevel(image, sampler_, lod), lod);
}

ivec3 querySize(const int shape, const Image image, const int level) {
    ivec3 size = levelSize(shape, image, level);
    if (shape == CUBES) size.z /= 6;
    return shape == LINES ? size.xzy : size;
}

int queryLevels(const Image image) { return image.levels; }
int querySamples(const Image image) { return image.samples; }

void main() {}
