#include "profile/formats/jfr/jfr_traces.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "base/hash.h"
#include "base/java_names.h"
#include "base/parallel.h"
#include "profile/formats/frame_names.h"

namespace perfgap::profile::jfr {
namespace {

using NumberPair = std::pair<uint64_t, uint64_t>;

struct NumberPairHash {
    size_t operator()(const NumberPair& pair) const { return mix_bits(pair.first, pair.second); }
};

// In every known file: method, line, bytecode index and type. Other layouts are read more slowly.
constexpr size_t fields_per_frame = 4;

// A frame's numbers as they stand in the file. Those that do not matter keep their length and lose their value.
struct Spelling {
    NumberPair bytes;
    size_t length = 0;  // 0 if they take more than 16 bytes
};

// A number ends at a byte without its top bit. One of nine bytes may not, and the length is then too great.
Spelling spelling_of(const Stream& stream, uint32_t bits_of_those_that_matter) {
    using Wide = unsigned __int128;
    constexpr Wide top_bits = ~Wide{0} / 0xFF * 0x80;
    Wide bytes = 0;
    if (stream.end - stream.at < 16) return {};
    std::memcpy(&bytes, stream.at, 16);
    Wide ends = ~bytes & top_bits, last_end = 0, taken = 0, kept = top_bits;
#pragma GCC unroll 4
    for (size_t i = 0; i < fields_per_frame; ++i, ends &= ends - 1) {
        last_end = ends;
        const Wide before = std::exchange(taken, ends ^ (ends - 1));
        if ((bits_of_those_that_matter >> i & 1) != 0) kept |= taken ^ before;
    }
    if (last_end == 0) return {};
    bytes &= kept & taken;
    const auto low = static_cast<uint64_t>(last_end), high = static_cast<uint64_t>(last_end >> 64);
    const size_t last_bit = low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high);
    return {{static_cast<uint64_t>(bytes), static_cast<uint64_t>(bytes >> 64)}, last_bit / 8 + 1};
}

class TraceReader {
public:
    TraceReader(const Chunk& chunk, const Type& layout, Lines lines, Builder& builder)
        : chunk_(chunk), layout_(layout), builder_(builder), lines_(lines) {}

    // Innermost first.
    const std::vector<FrameId>& frames_of(const Record& trace) {
        Stream stream = trace.find("frames").stream;
        const size_t numbers = layout_.fields.size();
        if (!layout_.only_numbers || numbers > most_fields || method_ == numbers)
            throw Damage{stream.at, "stack frames have a layout that perfgap does not know"};
        const uint32_t that_matter = 1U << method_ | 1U << type_ | (lines_ == Lines::wanted ? 1U << line_ : 0);
        trace_.resize(stream.count());
        // The same few frames recur millions of times, so they are known by their spelling and not decoded again.
        for (FrameId& frame : trace_) {
            const Spelling spelling = numbers == fields_per_frame ? spelling_of(stream, that_matter) : Spelling{};
            Recent& recent = recent_[NumberPairHash()(spelling.bytes) % recent_frames];
            if (recent.spelling == spelling.bytes && spelling.length > 0) {
                frame = recent.frame;
                stream.at += spelling.length;
                continue;
            }
            Stream rest = stream;
            frame = decode_frame(rest);
            if (stream.at + spelling.length == rest.at) recent = {spelling.bytes, frame};
            stream.at = rest.at;
        }
        if (trace.number("truncated") != 0) trace_.push_back(builder_.frame("[truncated]", FrameKind::native));
        return trace_;
    }

private:
    static constexpr size_t most_fields = 16;
    static constexpr size_t recent_frames = 1 << 13;  // few enough for the CPU's cache

    struct Recent {
        NumberPair spelling{UINT64_MAX, UINT64_MAX};
        FrameId frame{};
    };

    FrameId decode_frame(Stream& stream) {
        const size_t count = layout_.fields.size();
        std::array<uint64_t, most_fields + 1> values{};  // a field that is missing reads as 0
        for (size_t i = 0; i < count; ++i) values[i] = stream.number();
        const auto [known, is_new] = methods_.try_emplace({values[method_], values[type_]});
        if (is_new) {
            const Record type = type_ < count ? chunk_.constant(*layout_.fields[type_].type, values[type_]) : Record();
            known.value() = builder_.frame(frame_of(chunk_.constant(*layout_.fields[method_].type, values[method_]),
                                                    type.text("description"), builder_));
        }
        if (lines_ == Lines::not_needed) return known->second;
        Frame frame = builder_.profile.frame(known->second);
        frame.line = std::max(static_cast<int32_t>(values[line_]), 0);
        return builder_.frame(frame);
    }

    const Chunk& chunk_;
    const Type& layout_;
    Builder& builder_;
    Lines lines_;
    size_t method_ = layout_.index_of("method"), line_ = layout_.index_of("lineNumber"),
           type_ = layout_.index_of("type");
    std::vector<Recent> recent_{recent_frames};
    tsl::robin_map<NumberPair, FrameId, NumberPairHash> methods_;  // by method and type; without a line
    std::vector<FrameId> trace_;
};

}  // namespace

const Type* type_of_traces(const Chunk& chunk) {
    for (const Type& event : chunk.types()) {
        const size_t field = event.index_of("stackTrace");
        if (field == event.fields.size() || !event.fields[field].is_key) continue;
        const Type* type = event.fields[field].type;
        const size_t frames = type->index_of("frames");
        if (frames < type->fields.size() && type->fields[frames].is_array) return type;
    }
    return nullptr;
}

// async-profiler writes native functions as methods whose class is their library, or nothing.
Frame frame_of(const Record& method, const std::string& frame_type, Builder& builder) {
    const std::string owner = method.record("type").text("name"), name = method ? method.text("name") : "[unknown]";
    if (frame_type == "Kernel") return {builder.name(name), {}, FrameKind::kernel};
    if (const auto ruby = ruby_frame_of_module(frame_type, {}, {}))
        return {builder.name(name), builder.name(owner), ruby->kind, ruby->tier};
    const bool in_library = owner.ends_with(".so") || owner.ends_with(".dylib") ||
                            owner.find(".so.") != std::string::npos || owner.starts_with("[v") ||
                            owner.starts_with('/');
    if (owner.empty() || in_library || frame_type == "C++") {
        if (name.starts_with('/')) {
            // Code without a symbol is named by its library's path.
            const std::string file = name.substr(name.rfind('/') + 1);
            return {builder.name("[" + file + "]"), builder.name(file), FrameKind::native};
        }
        const bool is_stub = frame_type != "C++" && frame_type != "Native" && method;
        return {builder.name(foreign_function_name(name)), builder.name(owner.substr(owner.rfind('/') + 1)),
                is_stub ? FrameKind::stub : FrameKind::native};
    }
    const FrameKind kind = frame_type == "Interpreted"        ? FrameKind::interpreted
                           : frame_type == "Inlined"          ? FrameKind::inlined
                           : frame_type.ends_with("compiled") ? FrameKind::compiled
                                                              : FrameKind::java;
    return {builder.name(source_name(owner) + "." + name), {}, kind};
}

std::vector<StackBatch> read_traces(const Chunk& chunk, const Input& input, Lines lines) {
    const Type* type = type_of_traces(chunk);
    if (type == nullptr || type->constants.empty()) return {};
    const std::vector<const char*>& all = type->constants;
    // Not by the number of CPUs, so that the result is the same on any machine.
    constexpr size_t least_to_share = 1000, bytes_per_frame = 4, bytes_kept = 8 << 20;
    std::vector<StackBatch> batches(all.size() < least_to_share ? 1 : 2);
    parallel_for(batches.size(), [&](size_t i) {
        const std::span places(all.begin() + all.size() * i / batches.size(),
                               all.begin() + all.size() * (i + 1) / batches.size());
        StackBatch& batch = batches[i];
        batch.reserve(places.size(), (places.back() - places.front()) / bytes_per_frame);
        TraceReader reader(chunk, *type->fields[type->index_of("frames")].type, lines, batch.frames);
        const char* kept = places.front();
        for (const char* place : places) {
            batch.add(reader.frames_of(chunk.constant_at(*type, place)));
            if (static_cast<size_t>(place - kept) > bytes_kept) input.done_with({std::exchange(kept, place), place});
        }
        batch.sort();
    });
    return batches;
}

}  // namespace perfgap::profile::jfr
