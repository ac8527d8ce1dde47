#include <re2/re2.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "profile/formats/selection.h"

// The parser checks some ranges, such as that of an exponent, only by assertion.
#define RAPIDJSON_ASSERT(condition) \
    ((condition) ? void() : throw perfgap::Error("it has a number that is out of range"))
// Before its buffer is first allocated, it adds to a null pointer only to compare the sum.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

// Lets the parser keep its place in a register.
template <>
struct rapidjson::StreamTraits<rapidjson::MemoryStream> {
    static constexpr int copyOptimization = 1;  // NOLINT(readability-identifier-naming)
};

namespace perfgap::profile {
namespace {

// Nearly all of a large profile is in flat lists. The functions below take those several times as fast as the parser,
// and leave to it whatever is unusual.

constexpr auto powers_of_ten = [] {
    std::array<uint64_t, 19> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
}();

// Appends up to 16 digits to the number, eight at a time. Returns their end.
inline const char* take_digits(const char* at, uint64_t& number) {
    for (int round = 0; round < 2; ++round, at += 8) {
        uint64_t word = 0;
        std::memcpy(&word, at, sizeof word);
        word ^= 0x3030303030303030;
        const int digits = std::countr_zero(((word + 0x7676767676767676) | word) & 0x8080808080808080) / 8;
        if (digits == 0) break;
        word <<= 64 - 8 * digits;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        number = number * powers_of_ten[digits] + ((word * 10000 + (word >> 32)) & 0xFFFFFFFF);
        if (digits < 8) return at + digits;
    }
    return at;
}

// Returns the first item that is not a plain number, or the closing bracket.
const char* take_plain_numbers(const char* at, const char* end, Selector& selector) {
    while (end - at > 40) {
        uint64_t digits = 0;
        const char* const point = take_digits(at, digits);
        const char* const after = *point == '.' ? take_digits(point + 1, digits) : point;
        if (point == at || after - at > 18 || (*after != ',' && *after != ']')) break;
        const auto number = static_cast<double>(static_cast<int64_t>(digits));
        selector.number(after == point ? number : number / static_cast<double>(powers_of_ten[after - point - 1]));
        if (*after == ']') return after;
        at = after + 1;
    }
    return at;
}

// The closing bracket of a list that holds no list, map or escape; otherwise its start.
const char* skip_flat_list(const char* at, const char* end) {
    constexpr int block = 64;  // which the compiler vectorises
    const char* place = at;
    uint8_t quotes = 0;
    const auto is_special = [](char c) { return ((c == '[') | (c == ']') | (c == '{') | (c == '\\')) != 0; };
    for (; end - place >= block; place += block) {
        uint8_t specials = 0, more = 0;
        for (int i = 0; i < block; ++i) {
            specials |= is_special(place[i]) ? 1 : 0;
            more += place[i] == '"' ? 1 : 0;
        }
        if (specials != 0) break;
        quotes += more;
    }
    for (; place < end && !is_special(*place); ++place) quotes += *place == '"' ? 1 : 0;
    return place < end && *place == ']' && quotes % 2 == 0 ? place : at;
}

// NOLINTBEGIN(readability-identifier-naming)
struct JsonEvents : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonEvents> {
    rapidjson::MemoryStream& stream;
    Selector selector;

    bool Default() { return Double(no_number); }
    bool Int(int value) { return Double(value); }
    bool Uint(unsigned value) { return Double(value); }
    bool Int64(int64_t value) { return Double(static_cast<double>(value)); }
    bool Uint64(uint64_t value) { return Double(static_cast<double>(value)); }
    bool Double(double value) { return selector.number(value), true; }
    bool String(const char* text, size_t size, bool /*copy*/) { return selector.text({text, size}), true; }
    bool Key(const char* text, size_t size, bool /*copy*/) { return selector.key({text, size}), true; }
    bool StartObject() { return selector.open(), true; }
    bool StartArray() {
        selector.open();
        stream.src_ = selector.wants_next() ? take_plain_numbers(stream.src_, stream.end_, selector)
                                            : skip_flat_list(stream.src_, stream.end_);
        return true;
    }
    bool EndObject(size_t /*members*/) { return selector.close(), true; }
    bool EndArray(size_t items) { return EndObject(items); }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

void select_from_json(std::string_view text, const Selection& selection) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    JsonEvents events{.stream = stream, .selector = Selector(selection)};
    const rapidjson::ParseResult result = rapidjson::Reader().Parse(stream, events);
    if (!result.IsError()) return;
    if (stream.Tell() >= text.size()) throw Error("it is cut short at offset {}", text.size());
    throw Error("its JSON is broken at offset {}. {}", result.Offset(), rapidjson::GetParseError_En(result.Code()));
}

bool has_json_key(std::string_view start, const std::string& pattern) {
    const RE2 key(fmt::format(R"re("(?:{})"\s*:)re", pattern), RE2::Latin1);
    return trim(start).starts_with('{') && RE2::PartialMatch(re2::StringPiece(start.data(), start.size()), key);
}

}  // namespace perfgap::profile
