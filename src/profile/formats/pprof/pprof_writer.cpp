#include <fmt/core.h>

#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "base/compression.h"
#include "base/text.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/formats/writers.h"
#include "profile/views/filter.h"
#include "profile/views/tally.h"

namespace perfgap::profile {
namespace {

using protozero::pbf_writer;

// Each event has two columns: its samples or objects, and its weight.
struct PprofColumns {
    std::string count_type, weight_type, unit;
    double scale = 1;
    bool counts_objects = false;
};

PprofColumns pprof_columns_of(const Profile& profile, const std::string& event) {
    const Unit unit = unit_of(profile, event);
    const std::string type = pprof::sample_type_of(event);
    PprofColumns columns{event == events::cpu ? "samples" : type + "_samples", type,
                         unit == Unit::seconds ? "nanoseconds" : (unit == Unit::bytes ? "bytes" : "count"),
                         unit == Unit::seconds ? 1e9 : 1};
    for (const auto& [known, objects, weight] : {std::tuple(events::alloc, "alloc_objects", "alloc_space"),
                                                 {events::live, "inuse_objects", "inuse_space"},
                                                 {events::lock, "contentions", "delay"}}) {
        if (event == known) columns = {objects, weight, columns.unit, columns.scale, true};
    }
    return columns;
}

class PprofWriter {
public:
    explicit PprofWriter(const Profile& profile) : profile_(profile) {}

    std::string write(const std::string& main_event, TimeRange span) {
        using namespace pprof;
        // Pyroscope names a profile after its first event.
        std::vector<std::string> events{main_event};
        for (const auto& [event, samples] : profile_.samples) {
            if (event != main_event) events.push_back(event);
        }
        values_.resize(2 * events.size());
        for (size_t i = 0; i < events.size(); ++i) {
            const PprofColumns columns = pprof_columns_of(profile_, events[i]);
            add_value_type(in_profile::sample_type, columns.count_type, "count");
            add_value_type(in_profile::sample_type, columns.weight_type, columns.unit);
            if (sample_type_of(events[i]) != events[i])
                out_.add_uint64(in_profile::comment, string_index(std::string(event_comment) + events[i]));
            const auto found = profile_.samples.find(events[i]);
            const Samples samples = found == profile_.samples.end() ? Samples() : found->second;
            if (i == 0) add_period(main_event, columns, tally_of(samples));
            add_samples(samples, columns, i);
        }
        // To Parca, a profile with a duration adds up over time, and one without is a state.
        const bool is_state = main_event == events::live;
        if (profile_.epoch) out_.add_int64(in_profile::time, (is_state ? span.end : span.begin) + *profile_.epoch);
        if (!is_state && span.end - span.begin > 1) out_.add_int64(in_profile::duration, span.end - span.begin);
        add_locations();
        // Servers refuse text that is not UTF-8, such as a thread's name that was cut within a letter.
        for (size_t i = 0; i < strings_.size(); ++i)
            out_.add_string(in_profile::string, printable(strings_[static_cast<NameId>(i)]));
        return gzip(bytes_);
    }

private:
    uint64_t string_index(std::string_view text) { return index_of(strings_.intern(text)); }

    void add_value_type(uint32_t field, std::string_view type, std::string_view unit) {
        pbf_writer message(out_, field);
        message.add_uint64(pprof::in_value_type::type, string_index(type));
        message.add_uint64(pprof::in_value_type::unit, string_index(unit));
    }

    // Servers know a profile's type by these names, which are those of Go's runtime.
    void add_period(const std::string& event, const PprofColumns& columns, const SampleTally& total) {
        using namespace pprof;
        out_.add_uint64(in_profile::default_sample_type, string_index(columns.weight_type));
        if (event == events::lock) {
            add_value_type(in_profile::period_type, columns.count_type, "count");
            return out_.add_int64(in_profile::period, 1);
        }
        add_value_type(in_profile::period_type, weighs_bytes(event) ? "space" : columns.weight_type, columns.unit);
        const double mean = total.weight * columns.scale / static_cast<double>(std::max<int64_t>(total.samples, 1));
        out_.add_int64(in_profile::period, std::max(std::llround(mean), 1LL));
    }

    void add_samples(Samples samples, const PprofColumns& columns, size_t event_index) {
        using namespace pprof;
        std::map<std::tuple<StackId, NameId, NameId>, std::pair<double, double>>
            sums;  // by stack, thread name and class
        for (const Sample& sample : samples) {
            auto& [count, weight] = sums[{sample.stack, profile_.thread(sample.thread).name, sample.type}];
            count += columns.counts_objects ? sample.objects : sample.count;
            weight += sample.weight * columns.scale;
        }
        std::ranges::fill(values_, 0);
        std::vector<uint64_t> locations;
        for (const auto& [key, sum] : sums) {
            const auto [leaf, thread, type] = key;
            locations.clear();
            for (StackId stack = leaf; stack != StackId::empty; stack = profile_.node(stack).caller) {
                locations.push_back(location_of(profile_.node(stack).frame));
            }
            values_[2 * event_index] = std::llround(sum.first);
            values_[2 * event_index + 1] = std::llround(sum.second);
            pbf_writer message(out_, in_profile::sample);
            message.add_packed_uint64(in_sample::location, locations.begin(), locations.end());
            message.add_packed_int64(in_sample::value, values_.begin(), values_.end());
            for (const auto& [label_key, name] : {std::pair("thread", thread), {"class", type}}) {
                if (name == NameId::empty) continue;
                pbf_writer label(message, in_sample::label);
                label.add_uint64(in_label::key, string_index(label_key));
                label.add_uint64(in_label::text, string_index(profile_.names[name]));
            }
        }
    }

    uint64_t location_of(FrameId frame) {
        uint32_t& location = locations_[index_of(frame)];
        if (location == 0) {
            located_.push_back(frame);
            location = located_.size();
        }
        return location;
    }

    std::string mapping_of(const Frame& frame) const {
        if (is_ruby(frame.kind)) return fmt::format("[{}]", module_of_ruby(frame));
        if (is_java(frame.kind)) return std::string(pprof::java_mapping);
        if (frame.kind == FrameKind::stub) return std::string(pprof::stub_mapping);
        return frame.kind == FrameKind::kernel ? "[kernel.kallsyms]" : profile_.names[frame.library];
    }

    // Parca wants the ids of each table to count up from 1.
    void add_locations() {
        using namespace pprof;
        std::map<std::pair<NameId, NameId>, uint64_t> functions;
        std::map<uint64_t, uint64_t> mappings;
        for (size_t i = 0; i < located_.size(); ++i) {
            const Frame& frame = profile_.frame(located_[i]);
            const NameId source = is_ruby(frame.kind) ? frame.library : NameId::empty;
            const auto [function, is_new_function] =
                functions.try_emplace({frame.symbol, source}, functions.size() + 1);
            if (is_new_function) {
                pbf_writer message(out_, in_profile::function);
                message.add_uint64(in_function::id, function->second);
                message.add_uint64(in_function::name, string_index(profile_.names[frame.symbol]));
                message.add_uint64(in_function::file, string_index(profile_.names[source]));
            }
            const auto [mapping, is_new_mapping] =
                mappings.try_emplace(string_index(mapping_of(frame)), mappings.size() + 1);
            if (is_new_mapping) {
                pbf_writer message(out_, in_profile::mapping);
                message.add_uint64(in_mapping::id, mapping->second);
                message.add_uint64(in_mapping::file, mapping->first);
                message.add_bool(in_mapping::has_functions, true);
            }
            pbf_writer location(out_, in_profile::location);
            location.add_uint64(in_location::id, i + 1);
            location.add_uint64(in_location::mapping, mapping->second);
            pbf_writer line(location, in_location::line);
            line.add_uint64(in_line::function, function->second);
            line.add_uint64(in_line::number, frame.line);
        }
    }

    const Profile& profile_;
    std::string bytes_;
    pbf_writer out_{bytes_};
    Names strings_;
    std::vector<int64_t> values_;                                                      // of one sample
    std::vector<uint32_t> locations_ = std::vector<uint32_t>(profile_.frames.size());  // by frame; 0 for none
    std::vector<FrameId> located_;
};

}  // namespace

std::string write_pprof(const Profile& profile, const std::string& event, std::optional<TimeRange> span) {
    return PprofWriter(profile).write(event, span ? *span : time_span(profile));
}

}  // namespace perfgap::profile
