#include "profile/formats/jfr_constants.h"

#include <array>

#include "base/java_names.h"

namespace perfgap::profile::jfr {
namespace {

// The constant that a field refers to, converted once.
template <typename Cache, typename Convert>
const auto& cached(const Chunk& chunk, Cache& cache, Record::Place place, Convert convert) {
    const bool is_key = place.field != nullptr && place.field->is_key;
    const uint64_t key = is_key ? place.stream.number() : UINT64_MAX;
    auto found = cache.find(key);
    if (found == cache.end())
        found = cache.emplace(key, convert(is_key ? chunk.constant(*place.field->type, key) : Record(), key)).first;
    return found->second;
}

}  // namespace

StackId Constants::stack(Record::Place place) {
    return cached(chunk_, stacks_, place, [&](const Record& trace, uint64_t key) {
        missing_stacks_ += !trace && key != 0 && key != UINT64_MAX ? 1 : 0;
        return read_stack(trace);
    });
}

ThreadId Constants::thread(Record::Place place) {
    return cached(chunk_, threads_, place, [&](const Record& thread, uint64_t) {
        std::string name = thread.text("javaName");
        if (name.empty()) name = thread.text("osName");
        return builder_.thread(name.empty() ? "[unknown]" : name, static_cast<int64_t>(thread.number("osThreadId")));
    });
}

NameId Constants::class_name(Record::Place place) {
    return cached(chunk_, classes_, place,
                  [&](const Record& type, uint64_t) { return builder_.name(source_name(type.text("name"))); });
}

const std::string& Constants::state_name(Record::Place state) {
    return cached(chunk_, states_, state, [](const Record& named, uint64_t) { return named.text("name"); });
}

StackId Constants::method_alone(const Record& method) {
    return builder_.call(StackId::empty, builder_.frame(frame_of(method, "")));
}

// async-profiler writes native functions as methods whose class is their library, or nothing.
Frame Constants::frame_of(const Record& method, const std::string& frame_type) {
    const std::string owner = method.record("type").text("name"), name = method ? method.text("name") : "[unknown]";
    if (frame_type == "Kernel") return {builder_.name(name), {}, FrameKind::kernel};
    const bool in_library = owner.ends_with(".so") || owner.ends_with(".dylib") ||
                            owner.find(".so.") != std::string::npos || owner.starts_with("[v") ||
                            owner.starts_with('/');
    if (owner.empty() || in_library || frame_type == "C++") {
        if (name.starts_with('/')) {
            // Code without a symbol is named by its library's path.
            const std::string file = name.substr(name.rfind('/') + 1);
            return {builder_.name("[" + file + "]"), builder_.name(file), FrameKind::native};
        }
        const bool is_stub = frame_type != "C++" && frame_type != "Native" && method;
        return {builder_.name(foreign_function_name(name)), builder_.name(owner.substr(owner.rfind('/') + 1)),
                is_stub ? FrameKind::stub : FrameKind::native};
    }
    const FrameKind kind = frame_type == "Interpreted"        ? FrameKind::interpreted
                           : frame_type == "Inlined"          ? FrameKind::inlined
                           : frame_type.ends_with("compiled") ? FrameKind::compiled
                                                              : FrameKind::java;
    return {builder_.name(source_name(owner) + "." + name), {}, kind};
}

StackId Constants::read_stack(const Record& trace) {
    auto [frames, stream] = trace.find("frames");
    if (frames == nullptr || !frames->is_array) return StackId::empty;
    const Type& layout = *frames->type;
    const size_t method = layout.index_of("method"), line = layout.index_of("lineNumber"),
                 type = layout.index_of("type");
    std::array<uint64_t, 17> values{};
    if (!layout.only_numbers || layout.fields.size() >= values.size() || method == layout.fields.size()) {
        throw Damage{stream.at, "stack frames have a layout that perfgap does not know"};
    }
    trace_.clear();
    for (uint64_t left = stream.count(); left > 0; --left) {
        for (size_t i = 0, count = layout.fields.size(); i < count; ++i) values[i] = stream.number();
        const FrameKey key{values[method], values[line] << 8 | (values[type] & 0xFF)};
        auto found = frames_.find(key);
        if (found == frames_.end()) [[unlikely]] {
            const auto [known, is_new] = methods_.try_emplace({values[method], values[type]});
            if (is_new) {
                const Record frame_type =
                    type < layout.fields.size() ? chunk_.constant(*layout.fields[type].type, values[type]) : Record();
                known.value() = frame_of(chunk_.constant(*layout.fields[method].type, values[method]),
                                         frame_type.text("description"));
            }
            Frame frame = known->second;
            frame.line = std::max(static_cast<int32_t>(values[line]), 0);
            found = frames_.emplace(key, builder_.frame(frame)).first;
        }
        trace_.push_back(found->second);
    }
    if (trace.number("truncated") != 0) trace_.push_back(builder_.frame("[truncated]", FrameKind::native));
    return builder_.stack_of(trace_);
}

}  // namespace perfgap::profile::jfr
