#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The numbers and strings of which a JFR file is made.
namespace perfgap::profile::jfr {

// Thrown with the place at which a chunk stops making sense.
struct Damage {
    const char* place;
    const char* cause;
};

inline uint64_t eight_bytes(const char* at) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

inline constexpr ptrdiff_t block_bytes = 64;

// A bit for each byte of a block that ends a number, where one starts with the block. Those are the bytes without
// their top bit. Only a number of nine bytes can end otherwise, so the bits stop before the first such.
inline uint64_t ends_of_numbers(const char* block) {
    uint64_t goes_on = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (int i = 0; i < block_bytes; i += 16) {
        const int top_bits = _mm_movemask_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(block + i)));
        goes_on |= static_cast<uint64_t>(top_bits) << i;
    }
#else
#pragma GCC unroll 8
    for (int i = 0; i < block_bytes; i += 8)
        goes_on |= (eight_bytes(block + i) & 0x8080808080808080) * 0x0002040810204081 >> 56 << i;
#endif
    uint64_t long_ones = goes_on & goes_on >> 1;
    long_ones &= long_ones >> 2;
    long_ones &= long_ones >> 4;
    return ~goes_on & (long_ones - 1) & ~long_ones;
}

enum class TextEncoding : uint8_t { null, empty, pooled, utf8, utf16, latin1 };

struct Stream {
    const char *at = nullptr, *end = nullptr;

    uint8_t byte() {
        if (at == end) [[unlikely]]
            run_out(at);
        return *at++;
    }
    // Seven bits a byte, and all eight of the ninth.
    [[gnu::always_inline]] uint64_t number() {
        if (at != end && static_cast<int8_t>(*at) >= 0) return static_cast<uint8_t>(*at++);
        const auto [value, after] = long_number(*this);
        at = after;
        return value;
    }
    [[gnu::always_inline]] void skip_number() {
        const uint64_t ends = end - at >= 8 ? ~eight_bytes(at) & 0x8080808080808080 : 0;
        at = ends != 0 ? at + std::countr_zero(ends) / 8 + 1 : long_number(*this).second;
    }
    // Of things that each take a byte at least.
    uint64_t count() {
        const uint64_t value = number();
        if (value > static_cast<uint64_t>(end - at)) throw Damage{at, "a count is larger than its record"};
        return value;
    }
    uint64_t fixed_number(int width);
    void skip_numbers(uint64_t how_many);

    TextEncoding text_encoding();
    // What follows the encoding. That of a pooled string is left to the caller.
    std::string text(TextEncoding encoding);
    void skip_text();

private:
    // These take no address of the stream, so that it can stay in registers.
    [[noreturn]] static void run_out(const char* place);
    static std::pair<uint64_t, const char*> long_number(Stream stream);
};

}  // namespace perfgap::profile::jfr
