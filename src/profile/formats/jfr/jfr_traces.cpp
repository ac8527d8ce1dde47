#include "profile/formats/jfr/jfr_traces.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "base/hash.h"
#include "base/java_names.h"
#include "base/parallel.h"
#include "profile/formats/frame_names.h"

namespace perfgap::profile::jfr {
namespace {

struct FrameKey {
    uint64_t method = 0, type = 0;
    int32_t line = 0;

    bool operator==(const FrameKey&) const = default;
};

struct FrameKeyHash {
    size_t operator()(const FrameKey& key) const { return mix_bits(key.method, key.type << 32 ^ key.line); }
};

// Reading is mostly waiting for memory, so it goes in steps, each of which keeps to a few tables: frames are taken
// apart, a few hundred at a time; those get numbers; and at the end each number gets its name.
class TraceReader {
public:
    TraceReader(const Chunk& chunk, const Type& traces, Lines lines, size_t bytes)
        : chunk_(chunk),
          traces_(traces),
          lines_(lines),
          recent_(std::bit_ceil(std::clamp<size_t>(bytes / 32, 64, 1 << 16))) {}

    void read(std::span<const char* const> places, StackBatch& batch) {
        spelled_count_ = 0;
        shapes_.clear();
        for (const char* place : places) take_apart(chunk_.constant_at(traces_, place));
        const Spelled* next = spelled_.data();
        for (const auto& [depth, is_truncated] : shapes_) {
            const std::span<FrameId> frames = batch.add(depth + (is_truncated ? 1 : 0));
            for (FrameId& frame : frames.last(depth) | std::views::reverse) frame = number_of(*next++);
            if (is_truncated) frames[0] = number_of(FrameKey{.line = truncation});
        }
    }

    std::vector<FrameId> name_frames(Builder& builder) const {
        std::map<uint64_t, std::string> descriptions;
        tsl::robin_map<FrameKey, FrameId, FrameKeyHash> methods;  // without their lines
        const auto method_of = [&](const FrameKey& key) {
            const auto [description, is_new] = descriptions.try_emplace(key.type);
            if (is_new && type_ < layout_.fields.size())
                description->second = chunk_.constant(*layout_.fields[type_].type, key.type).text("description");
            const Record method = chunk_.constant(*layout_.fields[method_].type, key.method);
            return builder.frame(frame_of(method, description->second, builder));
        };
        std::vector<FrameId> named(keys_.size());
        std::ranges::transform(keys_, named.begin(), [&](const FrameKey& key) {
            if (key.line == truncation) return builder.frame("[truncated]", FrameKind::native);
            if (lines_ == Lines::not_needed) return method_of(key);
            const auto [method, is_new] = methods.try_emplace({key.method, key.type});
            if (is_new) method.value() = method_of(key);
            Frame frame = builder.profile.frame(method->second);
            frame.line = key.line;
            return builder.frame(frame);
        });
        return named;
    }

private:
    static constexpr size_t most_fields = 16;
    static constexpr int32_t truncation = -1;
    static constexpr uint64_t too_long = UINT64_MAX;

    struct Shape {
        size_t depth;
        bool is_truncated;
    };
    // The same few frames recur millions of times, so they are known by the bytes of the numbers that matter, and
    // not decoded again.
    struct Spelled {
        uint64_t method;
        uint32_t line_and_type, slot;
        const char* place;
    };
    struct Recent {
        uint64_t method = too_long - 1;
        uint32_t line_and_type = 0;
        FrameId number{};
    };

    void take_apart(const Record& trace) {
        Stream stream = trace.at(frames_).stream;
        if (!is_known_) throw Damage{stream.at, "stack frames have a layout that perfgap does not know"};
        const size_t depth = stream.count();
        end_ = stream.end;
        if (spelled_.size() < spelled_count_ + depth) spelled_.resize(spelled_count_ + depth);
        Spelled *next = spelled_.data() + spelled_count_, *const end = next + depth;
        spelled_count_ += depth;
        while (next != end) {
            const Spelled* before = next;
            // Eight bytes are read from the start of each number.
            if (is_usual_ && stream.end - stream.at >= block_bytes + 8)
                next = lines_ == Lines::wanted ? spell_block<true>(stream, next, end)
                                               : spell_block<false>(stream, next, end);
            if (next != before) continue;
            *next++ = {too_long, 0, 0, stream.at};
            stream.skip_numbers(layout_.fields.size());
        }
        shapes_.push_back({depth, trace.at(truncated_).number() != 0});
    }

    static uint64_t bytes_between(const char* block, unsigned first, unsigned last) {
        return eight_bytes(block + first) & ~uint64_t{0} >> 8 * (7 - (last - first));
    }

    // The frames that lie whole in the next block, up to one that is spelled too long.
    template <bool WithLines>
    Spelled* spell_block(Stream& stream, Spelled* next, const Spelled* end) const {
        const char* const block = stream.at;
        const Recent* const table = recent_.data();
        const size_t last_slot = recent_.size() - 1;
        __builtin_prefetch(block + 16 * block_bytes);
        unsigned start = 0;
        for (uint64_t methods = ends_of_numbers(block); next != end; ++next) {
            const uint64_t lines = methods & (methods - 1), indexes = lines & (lines - 1),
                           types = indexes & (indexes - 1);
            if (types == 0) break;
            const unsigned method_end = __builtin_ctzll(methods), type_end = __builtin_ctzll(types);
            if (static_cast<int8_t>(block[type_end - 1]) < 0) break;
            const uint64_t method = bytes_between(block, start, method_end);
            uint64_t line_and_type = static_cast<uint8_t>(block[type_end]);
            if constexpr (WithLines) {
                const uint64_t line = bytes_between(block, method_end + 1, __builtin_ctzll(lines));
                if (line >> 24 != 0) break;
                line_and_type |= line << 8;
            }
            const size_t slot = (method ^ line_and_type << 32) * 0x9E3779B97F4A7C15 >> 48 & last_slot;
            __builtin_prefetch(table + slot);
            *next = {method, static_cast<uint32_t>(line_and_type), static_cast<uint32_t>(slot), block + start};
            start = type_end + 1;
            methods = types & (types - 1);
        }
        stream.at += start;
        return next;
    }

    FrameId number_of(const Spelled& frame) {
        const Recent& recent = recent_[frame.slot];
        const bool is_recent = recent.method == frame.method && recent.line_and_type == frame.line_and_type;
        return is_recent ? recent.number : decode(frame);
    }

    [[gnu::noinline]] FrameId decode(const Spelled& frame) {
        Stream stream{frame.place, end_};
        FrameKey key;
        for (size_t field = 0; field < layout_.fields.size(); ++field) {
            const uint64_t value = stream.number();
            if (field == method_) key.method = value;
            if (field == type_) key.type = value;
            if (field == line_ && lines_ == Lines::wanted) key.line = std::max(static_cast<int32_t>(value), 0);
        }
        const FrameId number = number_of(key);
        if (frame.method != too_long) recent_[frame.slot] = {frame.method, frame.line_and_type, number};
        return number;
    }

    FrameId number_of(const FrameKey& key) {
        const auto [known, is_new] = numbers_.try_emplace(key, static_cast<FrameId>(keys_.size()));
        if (is_new) keys_.push_back(key);
        return known->second;
    }

    const Chunk& chunk_;
    const Type& traces_;
    Lines lines_;
    std::vector<Recent> recent_;  // a power of two
    size_t frames_ = traces_.index_of("frames"), truncated_ = traces_.index_of("truncated");
    const Type& layout_ = *traces_.fields[frames_].type;
    size_t method_ = layout_.index_of("method"), line_ = layout_.index_of("lineNumber"),
           type_ = layout_.index_of("type");
    bool is_known_ = layout_.only_numbers && layout_.fields.size() <= most_fields && method_ < layout_.fields.size();
    // As in every known file: method, line, bytecode index and type. Other layouts are read more slowly.
    bool is_usual_ = layout_.fields.size() == 4 && method_ == 0 && line_ == 1 && type_ == 3;
    const char* end_ = nullptr;
    std::vector<Shape> shapes_;
    std::vector<Spelled> spelled_;
    size_t spelled_count_ = 0;
    tsl::robin_map<FrameKey, FrameId, FrameKeyHash> numbers_;
    std::vector<FrameKey> keys_;  // by number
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
Frame frame_of(const Record& method, std::string_view frame_type, Builder& builder) {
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
    return {builder.name(source_name(owner).append(".").append(name)), {}, kind};
}

std::vector<StackBatch> read_traces(const Chunk& chunk, const Input& input, Lines lines) {
    const Type* type = type_of_traces(chunk);
    if (type == nullptr || chunk.pool(*type).places().empty()) return {};
    const std::vector<const char*>& all = chunk.pool(*type).places();
    // Not by the number of CPUs, so that the result is the same on any machine.
    constexpr size_t least_to_share = 1000, bytes_per_frame = 4, bytes_kept = 8 << 20, traces_at_once = 8;
    std::vector<StackBatch> batches(all.size() < least_to_share ? 1 : 2);
    parallel_for(batches.size(), [&](size_t i) {
        const std::span places(all.begin() + all.size() * i / batches.size(),
                               all.begin() + all.size() * (i + 1) / batches.size());
        StackBatch& batch = batches[i];
        batch.reserve(places.size(), (places.back() - places.front()) / bytes_per_frame);
        TraceReader reader(chunk, *type, lines, places.back() - places.front());
        const char* kept = places.front();
        for (size_t first = 0; first < places.size(); first += traces_at_once) {
            reader.read(places.subspan(first, std::min(traces_at_once, places.size() - first)), batch);
            if (const char* place = places[first]; static_cast<size_t>(place - kept) > bytes_kept)
                input.done_with({std::exchange(kept, place), place});
        }
        batch.sort(reader.name_frames(batch.frames));
    });
    return batches;
}

}  // namespace perfgap::profile::jfr
