#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perfgap::jvm {

// JVMTI's strings spell a character beyond U+FFFF as two surrogates of three bytes each, which is no valid UTF-8.
inline std::string standard_utf8(std::string_view modified) {
    std::string text(modified);
    for (size_t at = text.find('\xed'); at != std::string::npos && at + 6 <= text.size();
         at = text.find('\xed', at + 1)) {
        const auto byte = [&](size_t index) -> uint32_t { return static_cast<uint8_t>(text[at + index]); };
        if (byte(1) >> 4 != 0xa || byte(3) != 0xed || byte(4) >> 4 != 0xb) continue;
        const auto ten_bits = [&](size_t index) { return (byte(index) & 0xf) << 6 | (byte(index + 1) & 0x3f); };
        const uint32_t code = 0x10000 + (ten_bits(1) << 10 | ten_bits(4));
        const auto tail = [&](int shift) { return static_cast<char>(0x80 | (code >> shift & 0x3f)); };
        text.replace(at, 6, {static_cast<char>(0xf0 | code >> 18), tail(12), tail(6), tail(0)});
    }
    return text;
}

inline std::string modified_utf8(std::string_view standard) {
    std::string text;
    for (size_t at = 0; at < standard.size(); ++at) {
        const auto byte = [&](size_t index) -> uint32_t { return static_cast<uint8_t>(standard[at + index]); };
        if (byte(0) < 0xf0 || at + 4 > standard.size()) {
            text += standard[at];
            continue;
        }
        const uint32_t code =
            ((byte(0) & 7) << 18 | (byte(1) & 0x3f) << 12 | (byte(2) & 0x3f) << 6 | (byte(3) & 0x3f)) - 0x10000;
        for (const uint32_t half : {0x800 | (code >> 10 & 0x3ff), 0xc00 | (code & 0x3ff)})
            text += {'\xed', static_cast<char>(0x80 | half >> 6), static_cast<char>(0x80 | (half & 0x3f))};
        at += 3;
    }
    return text;
}

}  // namespace perfgap::jvm
