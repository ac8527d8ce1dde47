#include "profile/formats/converted_kinds.h"

#include <re2/re2.h>

#include "base/compression.h"
#include "base/text.h"
#include "profile/formats/foreign.h"

namespace perfgap::profile {
namespace {

// It starts with a sample type, which names the first two strings.
bool is_converted_pprof(std::string_view content) {
    return is_compressed(content) && plain_start(content).starts_with("\x0a\x04\x08\x01\x10\x02");
}

// A JVM's own recording cannot be made again. Its metadata has a time, and that of a converted one has none.
bool is_converted_jfr(std::string_view content) {
    static const RE2 timeless(R"(^[\x80-\xff]*[\x00-\x7f]\x00\x00\x00\x01)", RE2::Latin1);
    constexpr size_t metadata_offset_at = 24;
    if (!is_jfr(content) || content.size() < metadata_offset_at + 8) return false;
    uint64_t offset = 0;
    for (const char byte : content.substr(metadata_offset_at, 8)) offset = offset << 8 | static_cast<uint8_t>(byte);
    return offset < content.size() && RE2::PartialMatch(std::string(content.substr(offset, 16)), timeless);
}

bool is_converted_speedscope(std::string_view content) {
    return content.starts_with('{') && content.substr(0, 256).find(R"("exporter":"perfgap")") != std::string_view::npos;
}

// Stricter than the reader, which takes much text for stacks. Stacks of one frame could be any list, such as a script.
bool is_converted_collapsed(std::string_view content, bool name_says_so) {
    static const RE2 stacks(R"((?:[^\x00-\x1f]+ \d+\n)+)", RE2::Latin1);
    const size_t end = content.find('\n', 1 << 16);
    const std::string_view lines = content.substr(0, end == std::string_view::npos ? end : end + 1);
    return RE2::FullMatch(re2::StringPiece(lines.data(), lines.size()), stacks) &&
           (name_says_so || lines.find(';') != std::string_view::npos);
}

}  // namespace

OutputKind converted_kind(std::string_view format, const Path& name) {
    if (format == "pprof") return {"a pprof profile that perfgap wrote", is_converted_pprof};
    if (format == "jfr") return {"a JFR file that perfgap wrote", is_converted_jfr};
    if (format == "speedscope") return {"a speedscope file that perfgap wrote", is_converted_speedscope};
    const std::string ending = to_lower(name.extension().native());
    return {"a file of collapsed stacks", [ending](std::string_view content) {
                return is_converted_collapsed(content, ending == ".collapsed" || ending == ".folded");
            }};
}

}  // namespace perfgap::profile
