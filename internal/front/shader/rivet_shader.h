/* How to call a shader that Rivet has compiled.

   The entry point main of swirl.frag.spv becomes the function swirl_frag_main. Declare it by its stage:

       rivet_fragment_shader swirl_frag_main;

   A shader keeps nothing between calls and uses no memory but its stack and what it is given, so calls may
   run on several harts at once. Zero every structure before filling it in. */
#ifndef RIVET_SHADER_H
#define RIVET_SHADER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum rivet_format {
    RIVET_RGBA8_UNORM, /* a word for each texel, red lowest */
    RIVET_RGBA8_UINT,
    RIVET_R32_FLOAT,
    RIVET_R32_UINT, /* signed integers too */
    RIVET_RGBA32    /* four words for each texel: floats or integers */
};

/* The texels follow this header at once: rows from the top, then slices or layers. A texel's samples are
   adjacent. The six faces of each cube are layers, in the order +X -X +Y -Y +Z -Z. */
struct rivet_image {
    uint32_t width, height, depth; /* each at least 1; depth counts slices or layers */
    uint32_t levels;               /* 1 to 16 */
    uint32_t format;               /* enum rivet_format */
    uint32_t samples;
    uint32_t level_start[16];      /* in words from the first texel */
    uint32_t spare[2];
};

enum rivet_filter { RIVET_NEAREST, RIVET_LINEAR };

enum rivet_wrap {
    RIVET_REPEAT,
    RIVET_MIRRORED_REPEAT,
    RIVET_CLAMP_TO_EDGE,
    RIVET_CLAMP_TO_BORDER, /* which is transparent black */
    RIVET_MIRROR_CLAMP_TO_EDGE
};

/* A depth comparison passes for any of the outcomes that are or-ed together, as in VkCompareOp. */
enum rivet_compare { RIVET_LESS = 1, RIVET_EQUAL = 2, RIVET_GREATER = 4 };

struct rivet_sampler {
    uint32_t mag_filter, min_filter, mip_filter; /* enum rivet_filter */
    uint32_t compare;                            /* enum rivet_compare */
    uint32_t wrap[3];                            /* enum rivet_wrap */
};

/* What one binding holds. If the shader declares an array there, data points to a descriptor for each element. */
struct rivet_descriptor {
    void *data; /* a buffer, or a struct rivet_image */
    const struct rivet_sampler *sampler;
    size_t size; /* of a buffer, in bytes */
};

struct rivet_resources {
    const struct rivet_descriptor *sets[8]; /* each is indexed by binding */
    const void *push_constants;
};

union rivet_location {
    float f[4];
    int32_t i[4];
    uint32_t u[4];
    double d[2];
};

/* The inputs and outputs of one vertex or fragment. Fields are named after GLSL's built-in variables. */
struct rivet_invocation {
    float position[4]; /* gl_FragCoord in, or gl_Position out */
    uint32_t helper;   /* in: run this fragment only for its neighbours' derivatives; out: that, or discarded */
    uint32_t back_facing;
    float frag_depth, point_size;
    float point_coord[2], sample_position[2], bary_coord[3];
    uint32_t sample_id, sample_mask, primitive_id, layer, viewport_index, view_index, device_index, shading_rate;
    uint32_t vertex_index, instance_index, base_vertex, base_instance, draw_id;
    float clip_distance[8], cull_distance[8], bary_coord_no_persp[3];
    uint32_t spare;
    union rivet_location in[32], out[32];
};

struct rivet_workgroup {
    uint32_t id[3], count[3];
};

/* A quad is its top left, top right, bottom left and bottom right fragments, in that order. */
typedef void rivet_fragment_shader(const struct rivet_resources *, struct rivet_invocation quad[4]);
typedef void rivet_vertex_shader(const struct rivet_resources *, struct rivet_invocation *vertex);
typedef void rivet_compute_shader(const struct rivet_resources *, const struct rivet_workgroup *group);

/* A vertex or fragment shader also has a function whose name ends in _many, such as swirl_frag_main_many. It runs any
   number of vertices, or the fragments of any number of whole quads, and fills all lanes of a vector unit with them. */
typedef void rivet_many_shader(const struct rivet_resources *, struct rivet_invocation *invocations, size_t count);

#ifdef __cplusplus
}
#endif

#endif
