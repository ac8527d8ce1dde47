#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The big-endian numbers of class files.
namespace perfgap::jvm {

// Past the end it gives zeros and empty text, and is no longer `ok`.
class ClassReader {
public:
    explicit ClassReader(std::string_view bytes) : rest_(bytes) {}

    std::string_view take(size_t size) {
        if (size > rest_.size()) fail();
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(taken.size());
        return taken;
    }
    uint32_t u1() { return number(1); }
    uint32_t u2() { return number(2); }
    uint32_t u4() { return number(4); }

    std::string_view rest() const { return rest_; }
    // What was read since `earlier` was the rest.
    std::string_view since(std::string_view earlier) const { return earlier.substr(0, earlier.size() - rest_.size()); }

    void fail() {
        ok_ = false;
        rest_.remove_prefix(rest_.size());
    }
    bool ok() const { return ok_; }
    bool is_used_up() const { return ok_ && rest_.empty(); }

private:
    uint32_t number(size_t size) {
        uint32_t value = 0;
        for (const char byte : take(size)) value = value << 8 | static_cast<uint8_t>(byte);
        return value;
    }

    std::string_view rest_;
    bool ok_ = true;
};

inline std::string u1(size_t value) { return {static_cast<char>(value)}; }
inline std::string u2(size_t value) { return u1(value >> 8) + u1(value); }
inline std::string u4(size_t value) { return u2(value >> 16) + u2(value); }

}  // namespace perfgap::jvm
