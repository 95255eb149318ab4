package driver

import (
	"fmt"
	"strings"
)

// picolibc comes without a C++ library, but firmware in C++ still names the C library by <cstdint> and its kin. These
// headers are searched last, so a real library's win. <cmath> is not among them, as it is mostly overloads.

// cxxDir is their place among the generated headers.
const cxxDir = "c++"

// cxxHeaders gives, for each C header, the names that its C++ form has in namespace std.
var cxxHeaders = map[string]string{
	"assert": "", "errno": "", "float": "", "limits": "", "stdarg": "va_list", "stddef": "size_t ptrdiff_t",
	"ctype": "isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit tolower toupper",
	"stdint": `int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t intmax_t uintmax_t
		int_fast8_t int_fast16_t int_fast32_t int_fast64_t uint_fast8_t uint_fast16_t uint_fast32_t uint_fast64_t
		int_least8_t int_least16_t int_least32_t int_least64_t uint_least8_t uint_least16_t uint_least32_t uint_least64_t`,
	"stdio": `size_t FILE clearerr fclose feof ferror fflush fgetc fgets fopen fprintf fputc fputs fread fscanf fseek ftell fwrite getc
		getchar perror printf putc putchar puts remove rewind scanf setvbuf snprintf sprintf sscanf ungetc vfprintf vprintf vsnprintf vsprintf`,
	"stdlib": `size_t div_t ldiv_t abort abs atexit atof atoi atol atoll bsearch calloc exit free getenv labs ldiv llabs malloc qsort rand
		realloc srand strtod strtof strtol strtoll strtoul strtoull`,
	"string": `size_t memchr memcmp memcpy memmove memset strcat strchr strcmp strcpy strcspn strerror strlen strncat strncmp strncpy
		strpbrk strrchr strspn strstr strtok`,
}

// cxxAdditions are what C++ has beyond C. Without them, std::abs would cut its argument to an int.
var cxxAdditions = map[string]string{
	"stddef": "#if __cplusplus >= 201103\nusing ::max_align_t;\nusing nullptr_t = decltype(nullptr);\n#endif\n",
	"stdlib": `inline long abs(long x) { return __builtin_labs(x); }
inline long long abs(long long x) { return __builtin_llabs(x); }
inline float abs(float x) { return __builtin_fabsf(x); }
inline double abs(double x) { return __builtin_fabs(x); }
inline long double abs(long double x) { return __builtin_fabsl(x); }
`,
}

func cxxHeaderNames() (names []string) {
	for name := range cxxHeaders {
		names = append(names, cxxDir+"/c"+name)
	}
	return names
}

// cxxHeaderText returns the C++ form of the C header NAME.h.
func cxxHeaderText(name string) string {
	var text strings.Builder
	// The C header stands outside the guard because <assert.h> is meant to be read again.
	fmt.Fprintf(&text, "#include <%s.h>\n#ifndef __RIVET_C%[1]s\n#define __RIVET_C%[1]s\nnamespace std {\n", name)
	for _, member := range strings.Fields(cxxHeaders[name]) {
		fmt.Fprintf(&text, "using ::%s;\n", member)
	}
	return text.String() + cxxAdditions[name] + "}\n#endif\n"
}
