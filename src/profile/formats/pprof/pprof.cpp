#include <re2/re2.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "profile/formats/builder.h"
#include "profile/formats/foreign.h"
#include "profile/formats/frame_names.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/formats/sample_counts.h"

namespace perfgap::profile {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// One message's fields, so that they can be asked for in any order. Repeated numbers come packed or one by one.
class Message {
public:
    explicit Message(protozero::data_view bytes) : bytes_(bytes) {}

    template <typename Visit>
    void numbers(uint32_t field, Visit visit) const {
        for (pbf_reader reader(bytes_); reader.next(field);) {
            if (reader.wire_type() == pbf_wire_type::varint) {
                visit(reader.get_uint64());
            } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
                for (const uint64_t value : reader.get_packed_uint64()) visit(value);
            } else {
                reader.skip();
            }
        }
    }
    uint64_t number(uint32_t field) const {
        uint64_t last = 0;
        numbers(field, [&](uint64_t value) { last = value; });
        return last;
    }
    template <typename Visit>
    void parts(uint32_t field, Visit visit) const {
        for (pbf_reader reader(bytes_); reader.next(field, pbf_wire_type::length_delimited);) visit(reader.get_view());
    }

private:
    protozero::data_view bytes_;
};

// One of the profile's columns as an event, with the column that counts its samples or objects.
struct EventColumn {
    std::string event;
    size_t column = 0;
    double scale = 1;
    std::optional<size_t> count_column, objects_column;
    double period = 0;  // in the column's own unit; 0 if unknown
};

class PprofReader {
public:
    PprofReader(const Input& input, Lines lines)
        : input_(input), lines_(lines), whole_({input.bytes().data(), input.bytes().size()}) {}

    Profile read() {
        using namespace pprof;
        whole_.parts(in_profile::string, [&](auto text) { strings_.emplace_back(text.data(), text.size()); });
        read_times();
        read_event_names();
        find_series();
        read_locations();
        whole_.parts(in_profile::sample, [&](auto bytes) {
            read_sample(Message(bytes));
            input_.done_before({bytes.data(), bytes.size()});
        });
        for (const EventColumn& series : series_) {
            if (series.count_column == series.column) recount_samples(builder_.profile, series.event);
        }
        if (negative_ > 0)
            builder_.profile.warnings.push_back(
                fmt::format("{} values are negative, as in a difference of two profiles", negative_));
        return builder_.finish();
    }

private:
    using ValueType = std::pair<std::string_view, std::string_view>;  // type and unit

    std::string_view text(uint64_t index) const {
        if (index >= strings_.size())
            throw Error("{} is corrupt or cut short: it lacks the string {}", input_.name(), index);
        return strings_[index];
    }
    ValueType value_type(const Message& message) const {
        return {text(message.number(pprof::in_value_type::type)), text(message.number(pprof::in_value_type::unit))};
    }

    // Samples have no times of their own.
    void read_times() {
        const uint64_t time = whole_.number(pprof::in_profile::time),
                       duration = whole_.number(pprof::in_profile::duration);
        if (time > 0 && time >> 62 == 0) builder_.profile.epoch = static_cast<int64_t>(time);
        if (duration >> 61 == 0) builder_.profile.span = {0, static_cast<int64_t>(duration)};
    }

    void read_event_names() {
        whole_.numbers(pprof::in_profile::comment, [&](uint64_t index) {
            if (index >= strings_.size() || !strings_[index].starts_with(pprof::event_comment)) return;
            const std::string event(strings_[index].substr(pprof::event_comment.size(), 200));
            event_names_[pprof::sample_type_of(event)] = event;
        });
    }

    std::string event_of(std::string_view type) const {
        if (const auto named = event_names_.find(type); named != event_names_.end()) return named->second;
        static const std::map<std::string_view, std::string_view> known{
            {"cpu-time", events::cpu},        {"samples", events::cpu},       {"wall-time", events::wall},
            {"time", events::wall},           {"alloc_space", events::alloc}, {"alloc-size", events::alloc},
            {"alloc-space", events::alloc},   {"space", events::alloc},       {"inuse_space", events::live},
            {"heap-live-size", events::live}, {"delay", events::lock},        {"exceptions", events::exception}};
        const auto found = known.find(type);
        return std::string(found == known.end() ? type : found->second);
    }

    void find_series() {
        std::vector<ValueType> types;
        whole_.parts(pprof::in_profile::sample_type, [&](auto bytes) { types.push_back(value_type(Message(bytes))); });
        if (types.empty() || types.size() > 100)
            throw Error("{} has {} sample types; a pprof profile has 1 to 100", input_.name(), types.size());
        ValueType period_type;
        whole_.parts(pprof::in_profile::period_type, [&](auto bytes) { period_type = value_type(Message(bytes)); });
        const auto column_of = [&](std::initializer_list<std::string_view> names) -> std::optional<size_t> {
            const auto found = std::ranges::find_first_of(types, names, {}, &ValueType::first);
            return found == types.end() ? std::nullopt : std::optional<size_t>(found - types.begin());
        };
        for (size_t column = 0; column < types.size(); ++column) {
            const auto [type, unit] = types[column];
            static const std::map<std::string_view, double> seconds{
                {"nanoseconds", 1e-9}, {"microseconds", 1e-6}, {"milliseconds", 1e-3}, {"seconds", 1}};
            EventColumn series{event_of(type), column, seconds.contains(unit) ? seconds.at(unit) : 1};
            if (unit == period_type.second)
                series.period = static_cast<double>(whole_.number(pprof::in_profile::period));
            if (type != "samples") series.count_column = column_of({"cpu-samples", "samples", "sample"});
            if (series.event == events::alloc)
                series.objects_column = column_of({"alloc_objects", "alloc-samples", "objects"});
            if (series.event == events::live) series.objects_column = column_of({"inuse_objects", "heap-live-samples"});
            if (series.event == events::lock) series.objects_column = column_of({"contentions"});
            // A count may be of cycles or the like. Then it has a period, or its samples beside it.
            const bool has_period = type == period_type.first && series.period > 1 && type != "samples";
            if (unit == "count" && !(type == events::cpu && series.count_column))
                series.count_column = has_period ? std::nullopt : std::optional(column);
            // perf_to_profile writes "cycles_sample" and "cycles_event".
            const std::string stem(type.ends_with("_event") ? type.substr(0, type.rfind('_')) : type);
            if (const auto own = column_of({stem + "_samples", stem + "_sample"})) series.count_column = own;
            series_.push_back(std::move(series));
        }
        const std::vector<EventColumn> all = series_;
        std::erase_if(series_, [&](const EventColumn& series) {
            return std::ranges::any_of(all, [&](const EventColumn& other) {
                return other.column != series.column &&
                       (other.count_column == series.column || other.objects_column == series.column);
            });
        });
        const std::string_view preferred = text(whole_.number(pprof::in_profile::default_sample_type));
        for (const EventColumn& series : series_) {
            const auto [type, unit] = types[series.column];
            builder_.profile.samples.try_emplace(series.event);
            builder_.profile.units[series.event] =
                unit == "bytes" ? Unit::bytes : (unit.ends_with("seconds") ? Unit::seconds : Unit::number);
            // As in pprof, the last is the default.
            if (type == preferred || (preferred.empty() && !builder_.profile.samples.contains(events::cpu)))
                builder_.profile.main_event = series.event;
        }
        if (preferred.empty() && builder_.profile.samples.contains(events::cpu)) builder_.profile.main_event.clear();
        values_.resize(types.size());
    }

    RE2 pattern(uint32_t field) const { return {std::string(text(whole_.number(field))), RE2::Quiet}; }

    // A profile may ask to leave out some functions, such as its allocator's, with all that they call. Those at the
    // root stay, or nothing would be left.
    void drop_frames() {
        const auto is_dropped = [&](FrameId id) { return dropped_.contains(builder_.profile.frame(id).symbol); };
        const auto first_kept = std::find_if_not(stack_.rbegin(), stack_.rend(), is_dropped);
        stack_.erase(stack_.begin(), std::find_if(first_kept, stack_.rend(), is_dropped).base());
    }

    struct Function {
        std::string_view name, source;
        Frame likely;
    };

    Frame likely_frame(std::string_view name, std::string_view source, bool of_jvm) {
        if (name.starts_with("_Z")) return {builder_.name(foreign_function_name(name)), {}, FrameKind::native};
        if (source.ends_with(".rb") || name.ends_with("[c function]"))
            return ruby_frame_in_file(name, source, builder_);
        return frame_spelled(name, of_jvm, builder_);
    }

    Frame frame_in_mapping(const Function& function, std::string_view mapping) {
        Frame frame = function.likely;
        if (mapping.starts_with('[')) {
            const NameId name = builder_.name(function.name);
            if (mapping == pprof::java_mapping) return {name, {}, FrameKind::java};
            if (mapping == pprof::stub_mapping) return {name, {}, FrameKind::stub};
            const std::string_view module = mapping.substr(1, mapping.size() - 2);
            if (const auto ruby = ruby_frame_of_module(module, name, builder_.name(function.source))) return *ruby;
            if (mapping.starts_with("[kernel")) frame.kind = FrameKind::kernel;
        }
        if (frame.kind == FrameKind::native) frame.library = builder_.name(mapping);
        return frame;
    }

    void read_locations() {
        using namespace pprof;
        std::map<uint64_t, std::string_view> files;
        whole_.parts(in_profile::mapping, [&](auto bytes) {
            const std::string_view path = text(Message(bytes).number(in_mapping::file));
            files[Message(bytes).number(in_mapping::id)] = path.substr(path.rfind('/') + 1);
        });
        const RE2 drop = pattern(in_profile::drop_frames), keep = pattern(in_profile::keep_frames);
        const bool of_jvm = std::ranges::any_of(strings_, shows_jvm);
        tsl::robin_pg_map<uint64_t, Function> functions;
        whole_.parts(in_profile::function, [&](auto bytes) {
            const Message function(bytes);
            std::string_view name = text(function.number(in_function::name));
            if (name.empty()) name = text(function.number(in_function::system_name));
            const std::string_view source = text(function.number(in_function::file));
            const Frame frame = likely_frame(name, source, of_jvm);
            functions[function.number(in_function::id)] = {name, source, frame};
            const re2::StringPiece given(name.data(), name.size());
            if (!name.empty() && RE2::FullMatch(given, drop) && !RE2::FullMatch(given, keep))
                dropped_.insert(frame.symbol);
        });
        whole_.parts(in_profile::location, [&](auto bytes) {
            const Message location(bytes);
            const std::string_view file = files[location.number(in_location::mapping)];
            const auto first = static_cast<uint32_t>(location_frames_.size());
            location.parts(in_location::line, [&](auto line) {
                const Function& function = functions[Message(line).number(in_line::function)];
                if (function.name.empty()) return;
                Frame frame = frame_in_mapping(function, file);
                frame.line = lines_ == Lines::wanted ? static_cast<uint32_t>(Message(line).number(in_line::number)) : 0;
                location_frames_.push_back(builder_.frame(frame));
            });
            if (location_frames_.size() == first) {
                location_frames_.push_back(
                    builder_.frame(fmt::format("[{}]", file.empty() ? "unknown" : file), FrameKind::native, file));
            }
            if (location_frames_.size() - first > 1000)
                throw Error("{} is corrupt: a location has over 1,000 inlined calls", input_.name());
            locations_[location.number(in_location::id)] = {first, static_cast<uint32_t>(location_frames_.size())};
        });
    }

    void read_sample(const Message& message) {
        using namespace pprof;
        stack_.clear();
        message.numbers(in_sample::location, [&](uint64_t id) {
            const auto location = locations_.find(id);
            if (location == locations_.end()) {
                throw Error("{} is corrupt or cut short: it lacks the location {}", input_.name(), id);
            }
            const auto [first, end] = location->second;
            // Otherwise a few bytes that name a location again and again could fill the memory.
            if (builder_.profile.stacks.size() + stack_.size() > 16 * input_.bytes().size())
                throw Error("{} is corrupt: its stacks have far more frames than it has bytes", input_.name());
            for (uint32_t frame = first; frame < end; ++frame) stack_.push_back(location_frames_[frame]);
        });
        if (!dropped_.empty()) drop_frames();
        Sample sample{.stack = builder_.stack_of(stack_)};
        message.parts(in_sample::label, [&](auto bytes) {
            const std::string_view key = text(Message(bytes).number(in_label::key)),
                                   value = text(Message(bytes).number(in_label::text));
            if (key == "thread" || key == "thread name" || key == "thread_name") sample.thread = builder_.thread(value);
            if (key == "class" || key == "allocation class") sample.type = builder_.name(value);
        });
        size_t count = 0;
        message.numbers(in_sample::value, [&](uint64_t value) {
            values_[count++ % values_.size()] = static_cast<double>(static_cast<int64_t>(value));
        });
        if (count != values_.size())
            throw Error("{} is corrupt: a sample has {} values for {} sample types", input_.name(), count,
                        values_.size());
        for (const EventColumn& series : series_) add(series, sample);
    }

    // Heap profiles are already scaled up, so the number of samples behind a value is estimated from the period.
    void add(const EventColumn& series, Sample sample) {
        const double value = values_[series.column];
        sample.weight = value * series.scale;
        sample.objects = series.objects_column ? values_[*series.objects_column] : 0;
        if (value == 0 && sample.objects == 0) return;
        negative_ += value < 0 ? 1 : 0;
        double count = series.period > 0 ? std::abs(value) / series.period : 1;
        if (series.objects_column) count = std::min(count, std::abs(sample.objects));
        builder_.add_merged(series.event, sample, series.count_column ? values_[*series.count_column] : count);
    }

    const Input& input_;
    Lines lines_;
    Message whole_;
    Builder builder_{"profile"};
    std::vector<std::string_view> strings_;
    std::map<std::string, std::string, std::less<>> event_names_;  // by sample type
    std::vector<EventColumn> series_;
    std::vector<FrameId> location_frames_;  // innermost first
    tsl::robin_pg_map<uint64_t, std::pair<uint32_t, uint32_t>> locations_;
    tsl::robin_set<NameId> dropped_;
    std::vector<FrameId> stack_;
    std::vector<double> values_;
    size_t negative_ = 0;
};

}  // namespace

// Protocol buffers have no magic number, but hold control characters and start with one of the profile's fields.
bool is_pprof(std::string_view start) {
    const auto key = static_cast<uint8_t>(start[0]);
    const auto is_control = [](unsigned char c) { return c < 0x1B && c != '\t' && c != '\n' && c != '\r'; };
    return key >> 3 >= 1 && key >> 3 <= 15 && (key % 8 == 0 || key % 8 == 2) &&
           std::ranges::any_of(start.substr(0, 256), is_control);
}

Profile read_pprof(const Input& input, Lines lines) {
    try {
        return PprofReader(input, lines).read();
    } catch (const protozero::exception& error) {
        throw Error("{} is not a whole pprof profile, nor any other that perfgap knows: {}", input.name(),
                    error.what());
    }
}

}  // namespace perfgap::profile
