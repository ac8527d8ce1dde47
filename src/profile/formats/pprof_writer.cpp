#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "base/compression.h"
#include "profile/formats/pprof_schema.h"
#include "profile/formats/writers.h"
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
    const WeightUnit unit = unit_of(profile, event);
    PprofColumns columns{event == events::cpu ? "samples" : event + "_samples", event,
                         unit == WeightUnit::seconds ? "nanoseconds" : (unit == WeightUnit::bytes ? "bytes" : "count"),
                         unit == WeightUnit::seconds ? 1e9 : 1};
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

    std::string write(const std::string& default_event) {
        using namespace pprof;
        size_t event_index = 0;
        for (const auto& [event, samples] : profile_.samples) {
            const PprofColumns columns = pprof_columns_of(profile_, event);
            add_sample_type(columns.count_type, "count");
            add_sample_type(columns.weight_type, columns.unit);
            if (event == default_event)
                out_.add_uint64(in_profile::default_sample_type, string_index(columns.weight_type));
            add_samples(samples, columns, event_index++);
        }
        if (profile_.samples.empty()) add_sample_type("samples", "count");
        add_locations();
        for (size_t i = 0; i < strings_.size(); ++i)
            out_.add_string(in_profile::string, strings_[static_cast<NameId>(i)]);
        return gzip(bytes_);
    }

private:
    uint64_t string_index(std::string_view text) { return index_of(strings_.intern(text)); }

    void add_sample_type(std::string_view type, std::string_view unit) {
        pbf_writer message(out_, pprof::in_profile::sample_type);
        message.add_uint64(pprof::in_value_type::type, string_index(type));
        message.add_uint64(pprof::in_value_type::unit, string_index(unit));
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
        std::vector<int64_t> values(2 * profile_.samples.size());
        std::vector<uint64_t> locations;
        for (const auto& [key, sum] : sums) {
            const auto [leaf, thread, type] = key;
            locations.clear();
            for (StackId stack = leaf; stack != StackId::empty; stack = profile_.node(stack).caller) {
                locations.push_back(index_of(profile_.node(stack).frame) + 1);
            }
            values[2 * event_index] = std::llround(sum.first);
            values[2 * event_index + 1] = std::llround(sum.second);
            pbf_writer message(out_, in_profile::sample);
            message.add_packed_uint64(in_sample::location, locations.begin(), locations.end());
            message.add_packed_int64(in_sample::value, values.begin(), values.end());
            for (const auto& [label_key, name] : {std::pair("thread", thread), {"class", type}}) {
                if (name == NameId::empty) continue;
                pbf_writer label(message, in_sample::label);
                label.add_uint64(in_label::key, string_index(label_key));
                label.add_uint64(in_label::text, string_index(profile_.names[name]));
            }
        }
    }

    // A location for each frame. Functions and mappings take the numbers of their names.
    void add_locations() {
        using namespace pprof;
        std::vector<bool> has_function, has_mapping;
        const auto is_first_use = [](std::vector<bool>& used, uint64_t id) {
            used.resize(std::max<size_t>(used.size(), id + 1));
            const bool was_used = used[id];
            used[id] = true;
            return !was_used;
        };
        for (size_t i = 0; i < profile_.frames.size(); ++i) {
            const Frame& frame = profile_.frames[i];
            const uint64_t name = string_index(profile_.names[frame.symbol]);
            const uint64_t file =
                string_index(frame.kind == FrameKind::kernel ? "[kernel.kallsyms]" : profile_.names[frame.library]);
            if (is_first_use(has_function, name)) {
                pbf_writer function(out_, in_profile::function);
                function.add_uint64(in_function::id, name + 1);
                function.add_uint64(in_function::name, name);
            }
            if (is_first_use(has_mapping, file)) {
                pbf_writer mapping(out_, in_profile::mapping);
                mapping.add_uint64(in_mapping::id, file + 1);
                mapping.add_uint64(in_mapping::file, file);
                mapping.add_bool(in_mapping::has_functions, true);
            }
            pbf_writer location(out_, in_profile::location);
            location.add_uint64(in_location::id, i + 1);
            location.add_uint64(in_location::mapping, file + 1);
            pbf_writer line(location, in_location::line);
            line.add_uint64(in_line::function, name + 1);
            line.add_uint64(in_line::number, frame.line);
        }
    }

    const Profile& profile_;
    std::string bytes_;
    pbf_writer out_{bytes_};
    Names strings_;
};

}  // namespace

std::string write_pprof(const Profile& profile, const std::string& event) { return PprofWriter(profile).write(event); }

}  // namespace perfgap::profile
