// HLSL's own spellings: a texture and its sampler apart, row vectors, clip and a static table.
[[vk::binding(0)]] Texture2D picture;
[[vk::binding(0)]] SamplerState smooth;
static const float weights[3] = {0.25, 0.5, 0.25};

struct Fragment {
    float4 position : SV_Position;
    float2 uv : TEXCOORD0;
};

float4 main(Fragment input) : SV_Target {
    float2 p = mul(input.uv - 0.5, float2x2(1.6, 0.7, -0.7, 1.6));
    float2 tile = frac(p * 2) - 0.5;
    clip(0.45 - max(abs(tile.x), abs(tile.y)));
    float4 sum = 0;
    for (int i = 0; i < 3; i++) sum += weights[i] * picture.Sample(smooth, p + float2(i * 0.02, 0));
    return float4(sum.rg, rcp(1 + fmod(input.position.x, 5)), 1);
}
