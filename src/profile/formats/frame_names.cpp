#include "profile/formats/frame_names.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/java_names.h"
#include "base/units.h"
#include "recording/ruby_files.h"

namespace perfgap::profile {
namespace {

constexpr std::string_view rbspy_c_function = " [c function]";

// Takes ":12" from the end. Returns 0 if there is none.
uint32_t take_line_number(std::string_view& text) {
    const size_t colon = text.find_last_not_of("0123456789");
    if (colon == std::string_view::npos || text[colon] != ':' || text.size() - colon > 9) return 0;
    const auto line = static_cast<uint32_t>(parse_number(text.substr(colon + 1)).value_or(0));
    text = text.substr(0, colon);
    return line;
}

std::string jvm_method_in(std::string_view text, bool of_jvm) {
    // stackcollapse-perf turns "La/B;::c" into "La/B:::c", and may drop the L.
    static const RE2 collapsed_descriptor(R"((?:L([a-z][^:]*/[^:]*)|([^:]+)):(?:::|\.)([^:.(]+))");
    static const RE2 with_slashes(R"(([\pL\pN_$]+(?:/[\pL\pN_$+-]+)+(?:\.0x\w+)?)\.([^./(]+)(?:\(.*)?)");
    const re2::StringPiece piece(text.data(), text.size());
    std::string type, bare_type, method;
    if (text.find(':') != std::string_view::npos &&
        RE2::FullMatch(piece, collapsed_descriptor, &type, &bare_type, &method)) {
        return source_name(type + bare_type) + "." + method;
    }
    if (!of_jvm && text.find('$') == std::string_view::npos && !has_java_class(text)) return "";
    std::string name = java_method_name(text);
    if (name.empty() && RE2::FullMatch(piece, with_slashes, &type, &method) && method != "so")
        return source_name(type) + "." + method;
    return name;
}

std::optional<Frame> ruby_frame_spelled(std::string_view text, Builder& builder) {
    // rbspy writes "NAME - PATH".
    if (const size_t dash = text.find(" - "); dash != std::string_view::npos) {
        static const RE2 ruby_file(
            R"(.*\.(rb|ru|erb|rake|haml|slim|jbuilder)|\(eval.*|<internal:.*|-e|(.*/)?(bin|exe)/[\w-]+)");
        const std::string_view name = text.substr(0, dash), path = text.substr(dash + 3);
        if (name.ends_with(rbspy_c_function) || RE2::FullMatch(std::string(path), ruby_file))
            return ruby_frame_in_file(name, path, builder);
    }
    static const RE2 with_class(R"((\w+ (\(\d+ levels\) )?in )*([A-Z][\w:]*|#<.*>)#\S+)");
    if (text.ends_with(".rb)") ||
        (text.find('#') != std::string_view::npos && RE2::FullMatch(std::string(text), with_class)))
        return Frame{builder.name(text), {}, FrameKind::ruby};
    return std::nullopt;
}

}  // namespace

bool shows_jvm(std::string_view text) {
    return text.find("java/lang/") != std::string_view::npos || text.find("java.lang.") != std::string_view::npos;
}

Frame frame_spelled(std::string_view text, bool of_jvm, Builder& builder) {
    // A line in a name would make each edit above a method a new one. py-spy writes "NAME (FILE:LINE)".
    const bool in_parentheses = text.ends_with(')') && text.find(" (") != std::string_view::npos;
    std::string_view name = text.substr(0, text.size() - (in_parentheses ? 1 : 0));
    const uint32_t line = take_line_number(name);
    if (in_parentheses && line > 0) return {builder.name(fmt::format("{})", name)), {}, FrameKind::native, 0, line};
    if (in_parentheses) name = text;

    if (std::optional<Frame> ruby = ruby_frame_spelled(name, builder)) {
        ruby->line = line;
        return *ruby;
    }
    const std::string java = jvm_method_in(name, of_jvm);
    if (java.empty()) return {builder.name(text), {}, FrameKind::native};
    return {builder.name(java), {}, FrameKind::java, 0, line};
}

Frame ruby_frame_in_file(std::string_view name, std::string_view path, Builder& builder) {
    if (name.ends_with(rbspy_c_function))
        return {builder.name(name.substr(0, name.size() - rbspy_c_function.size())), {}, FrameKind::ruby_vm};
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const bool has_class = name.find_first_of("#.") != std::string_view::npos;
    return {builder.name(has_class ? std::string(name) : fmt::format("{} ({})", name, file)),
            builder.name(recording::ruby_file_at(path).name), FrameKind::ruby};
}

std::optional<Frame> ruby_frame_of_module(std::string_view module, NameId symbol, NameId file) {
    if (module == modules::ruby_vm) return Frame{symbol, file, FrameKind::ruby_vm};
    if (module == modules::ruby_jit) return Frame{symbol, file, FrameKind::ruby, 1};
    return module == modules::ruby ? std::optional(Frame{symbol, file, FrameKind::ruby}) : std::nullopt;
}

}  // namespace perfgap::profile
