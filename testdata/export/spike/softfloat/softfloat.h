// See ../riscv/extension.h.
struct float64_t { uint64_t v; };
enum { softfloat_round_odd, softfloat_flag_invalid };
inline uint_fast8_t softfloat_roundingMode, softfloat_exceptionFlags;
int64_t f64_to_i64(float64_t, uint_fast8_t, bool);
uint64_t f64_to_ui64(float64_t, uint_fast8_t, bool);
