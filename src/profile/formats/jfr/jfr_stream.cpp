#include "profile/formats/jfr/jfr_stream.h"

namespace perfgap::profile::jfr {
namespace {

void append_utf8(std::string& text, uint32_t code) {
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(more == 0 ? code : (0xFF80U >> more) | code >> (6 * more));
    for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

constexpr uint64_t each_byte = 0x0101010101010101;

// In each byte, how many bits are set in it and in those below.
uint64_t running_counts(uint64_t bits) {
    bits -= bits >> 1 & 0x55 * each_byte;
    bits = (bits & 0x33 * each_byte) + (bits >> 2 & 0x33 * each_byte);
    return ((bits + (bits >> 4)) & 0x0F * each_byte) * each_byte;
}

// The position of the nth bit that is set, counting from 1.
int nth_bit(uint64_t bits, uint64_t n) {
    const uint64_t counts = running_counts(bits);
    const int skipped = std::countr_zero((counts + (0x80 - n) * each_byte) & 0x80 * each_byte) - 7;
    bits >>= skipped;
    n -= counts << 8 >> skipped & 0xFF;
#pragma GCC unroll 7
    for (uint64_t i = 1; i < 8; ++i) bits &= bits - (i < n ? 1 : 0);
    return skipped + std::countr_zero(bits);
}

}  // namespace

void Stream::run_out(const char* place) { throw Damage{place, "a value runs past the end of its record"}; }

std::pair<uint64_t, const char*> Stream::long_number(Stream stream) {
    if (stream.end - stream.at >= 9) {
        const uint64_t bytes = eight_bytes(stream.at), ends = ~bytes & 0x80 * each_byte;
        uint64_t value = bytes & (ends ^ (ends - 1)) & 0x7F * each_byte;
        value = (value & 0x007F007F007F007F) | (value & 0x7F007F007F007F00) >> 1;
        value = (value & 0x00003FFF00003FFF) | (value & 0x3FFF00003FFF0000) >> 2;
        value = (value & 0x000000000FFFFFFF) | (value & 0x0FFFFFFF00000000) >> 4;
        if (ends == 0) value |= uint64_t{static_cast<uint8_t>(stream.at[8])} << 56;
        return {value, stream.at + std::countr_zero(ends) / 8 + 1};
    }
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        const uint8_t next = stream.byte();
        value |= static_cast<uint64_t>(next & 0x7F) << shift;
        if (next < 0x80) return {value, stream.at};
    }
}

uint64_t Stream::fixed_number(int width) {
    uint64_t value = 0;
    while (width-- > 0) value = value << 8 | byte();
    return value;
}

// Stack traces are most of a file, so this goes by blocks.
void Stream::skip_numbers(uint64_t how_many) {
    while (how_many > 2 && end - at >= block_bytes) {
        __builtin_prefetch(at + 16 * block_bytes);
        const uint64_t ends = ends_of_numbers(at), found = running_counts(ends) >> 56;
        if (found >= how_many) {
            at += nth_bit(ends, how_many) + 1;
            return;
        }
        if (found == 0) {
            skip_number();
            --how_many;
        } else {
            at += block_bytes - std::countl_zero(ends);
            how_many -= found;
        }
    }
    for (; how_many > 0; --how_many) skip_number();
}

TextEncoding Stream::text_encoding() {
    const auto encoding = static_cast<TextEncoding>(byte());
    if (encoding > TextEncoding::latin1) throw Damage{at, "a string has an unknown encoding"};
    return encoding;
}

std::string Stream::text(TextEncoding encoding) {
    if (encoding <= TextEncoding::pooled) return "";
    const uint64_t length = count();
    if (encoding == TextEncoding::utf8) return {std::exchange(at, at + length), length};
    std::string decoded;
    for (uint64_t i = 0; i < length; ++i) {
        uint32_t code = encoding == TextEncoding::latin1 ? byte() : number() & 0xFFFF;
        if (code >> 10 == 0x36 && ++i < length) code = 0x10000 + ((code & 0x3FF) << 10 | (number() & 0x3FF));
        append_utf8(decoded, code);
    }
    return decoded;
}

void Stream::skip_text() {
    const TextEncoding encoding = text_encoding();
    if (encoding == TextEncoding::pooled) skip_number();
    if (encoding <= TextEncoding::pooled) return;
    const uint64_t length = count();
    if (encoding == TextEncoding::utf16) return skip_numbers(length);
    at += length;
}

}  // namespace perfgap::profile::jfr
