#include <algorithm>

#include "profile/formats/builder.h"
#include "profile/formats/foreign.h"
#include "profile/formats/numbered_stacks.h"
#include "profile/formats/selection.h"

namespace perfgap::profile {
namespace {

// The tables of the Firefox Profiler's processed format are stored by column, and each thread has its own.
struct VernierThread {
    struct Samples {
        std::vector<double> stack, milliseconds, weight;
    };
    std::string name, weight_type;
    double pid = 0, tid = 0;
    std::vector<std::string> strings;
    std::vector<double> function_name, function_file, frame_function, frame_line, stack_frame, stack_caller,
        stack_category;
    Samples samples, allocations;

    // Before it had a type for bytes, only the name told.
    bool is_retained() const { return weight_type == "bytes" || name == "retained memory"; }
};

// Vernier shortens paths to "gem:rack-3.1.8:lib/rack.rb" and "rubylib:3.4.1:set.rb".
std::string path_of_vernier_file(std::string_view file) {
    const bool is_gem = file.starts_with("gem:");
    if (!is_gem && !file.starts_with("rubylib:")) return std::string(file);
    std::string path = (is_gem ? "gems" : "ruby") + std::string(file.substr(file.find(':')));
    std::ranges::replace(path, ':', '/');
    return path;
}

class VernierReader {
public:
    Profile read(std::string_view text) {
        select_from_json(text, selection());
        end_thread();
        if (threads_.empty()) throw Error("it has no threads");
        for (const VernierThread& thread : threads_) {
            for (const auto* samples : {&thread.samples, &thread.allocations}) {
                if (samples->weight.size() != samples->stack.size() ||
                    samples->milliseconds.size() != samples->stack.size())
                    throw Error("its samples have columns of unequal length");
            }
        }
        period_ = period();
        auto& units = builder_.profile.units;
        units.emplace(objects_event, Unit::number);
        if (period_ == 0) units["wall"] = units["cpu"] = Unit::number;
        builder_.profile.main_event = threads_.front().is_retained() ? events::live : events::wall;
        builder_.profile.samples[builder_.profile.main_event];
        for (VernierThread& thread : threads_) add_thread(std::exchange(thread, {}));
        return builder_.finish();
    }

private:
    Selection selection() {
        Selection root;
        root["meta/categories/*/name"].on_text = [&](auto name) {
            is_waiting_.push_back(name == "Idle" || name == "Stalled");
        };
        Selection& thread = root["threads/*"];
        thread.on_open = [&](auto) {
            end_thread();
            in_thread_ = true;
        };
        thread["name"].into(open_.name);
        thread["pid"].into(open_.pid);
        thread["tid"].into(open_.tid);
        thread["stringArray"].into(open_.strings);
        thread["funcTable/name"].into(open_.function_name);
        thread["funcTable/fileName"].into(open_.function_file);
        thread["frameTable/func"].into(open_.frame_function);
        thread["frameTable/line"].into(open_.frame_line);
        thread["stackTable/frame"].into(open_.stack_frame);
        thread["stackTable/prefix"].into(open_.stack_caller);
        thread["stackTable/category"].into(open_.stack_category);
        thread["samples/weightType"].into(open_.weight_type);
        for (const auto& [key, samples] :
             {std::pair("samples", &open_.samples), {"jsAllocations", &open_.allocations}}) {
            thread[key]["stack"].into(samples->stack);
            thread[key]["time"].into(samples->milliseconds);
            thread[key]["weight"].into(samples->weight);
        }
        return root;
    }

    void end_thread() {
        if (in_thread_) threads_.push_back(std::exchange(open_, {}));
    }

    // The file's own interval is always 1 ms, whatever was used. A row is a run of equal samples with the time of the
    // first, so the rows before the last one span a known time. 0 where nothing tells, or samples were taken by hand.
    double period() const {
        double milliseconds = 0, samples = 0;
        for (const VernierThread& thread : threads_) {
            const std::vector<double>& times = thread.samples.milliseconds;
            if (times.size() < 2 || (thread.name == "custom" && thread.tid == 0)) continue;
            milliseconds += times.back() - times.front();
            for (size_t i = 0; i + 1 < times.size(); ++i) samples += thread.samples.weight[i];
        }
        return milliseconds > 0 && samples > 0 ? milliseconds / 1e3 / samples : 0;
    }

    std::vector<StackId> stacks_of(const VernierThread& thread) {
        std::vector<FrameId> frames;
        for (const double function : thread.frame_function) {
            const auto text = [&](const std::vector<double>& column) -> const std::string& {
                return item_at(thread.strings, item_at(column, function, "the number of a function"),
                               "the number of a name");
            };
            const std::string_view file =
                std::isnan(item_at(thread.function_file, function, "the number of a function"))
                    ? std::string_view()
                    : text(thread.function_file);
            const double line = frames.size() < thread.frame_line.size() ? thread.frame_line[frames.size()] : 0;
            frames.push_back(
                builder_.ruby_frame(text(thread.function_name), path_of_vernier_file(file), line_number(line)));
        }
        if (thread.stack_caller.size() != thread.stack_frame.size())
            throw Error("its stacks have columns of unequal length");
        std::vector<StackId> stacks;
        reserve_large(stacks, thread.stack_frame.size());
        for (size_t i = 0; i < thread.stack_frame.size(); ++i) {
            stacks.push_back(builder_.call(stack_at(stacks, thread.stack_caller[i]),
                                           item_at(frames, thread.stack_frame[i], "the number of a frame")));
        }
        return stacks;
    }

    static StackId stack_at(const std::vector<StackId>& stacks, double index) {
        return std::isnan(index) || index == -1 ? StackId::empty : item_at(stacks, index, "the number of a stack");
    }

    void add_thread(const VernierThread& thread) {
        const auto id_of = [](double id) { return static_cast<int64_t>(id >= 0 && id < 1e18 ? id : 0); };
        const ThreadId id =
            builder_.thread(thread.name, id_of(thread.tid), builder_.process("ruby", id_of(thread.pid)));
        const std::vector<StackId> stacks = stacks_of(thread);
        const auto sample_at = [&](const VernierThread::Samples& samples, size_t i) {
            return Sample{.time = time_of_seconds(samples.milliseconds[i] / 1e3),
                          .weight = static_cast<double>(whole_below(samples.weight[i], UINT32_MAX, "a weight")),
                          .thread = id,
                          .stack = stack_at(stacks, samples.stack[i])};
        };
        NearbySamples objects(builder_, objects_event, resolution_of_objects);
        for (size_t i = 0; i < thread.allocations.stack.size(); ++i) {
            const Sample sample = sample_at(thread.allocations, i);
            objects.add(sample, sample.weight);
        }
        const size_t rows = thread.samples.stack.size();
        if (thread.is_retained()) {
            std::vector<Sample>& live = builder_.profile.samples[std::string(events::live)];
            for (size_t i = 0; i < rows; ++i) {
                Sample object = sample_at(thread.samples, i);
                object.objects = object.chance = 1;
                append_large(live, object);
            }
            return;
        }
        double total = 0;
        for (const double weight : thread.samples.weight) total += weight;
        for (size_t i = 0; i < rows; ++i) {
            const Sample run = sample_at(thread.samples, i);
            const bool waits =
                run.stack != StackId::empty && !thread.stack_category.empty() &&
                item_at(is_waiting_, item_at(thread.stack_category, thread.samples.stack[i], "the number of a stack"),
                        "the number of a category");
            add_run(run, waits, std::max(1.0, std::floor(total / 1000)));
        }
    }

    // A long run, such as a sleep, is cut into parts so that it lies where it belongs on the time line.
    void add_run(const Sample& run, bool waits, double longest_part) {
        for (double done = 0; done < run.weight;) {
            const double count = std::min(longest_part, run.weight - done);
            Sample part = run;
            part.time += time_of_seconds(done * period_);
            part.weight = period_ > 0 ? count * period_ : count;
            builder_.add_merged(events::wall, part, count);
            if (!waits) builder_.add_merged(events::cpu, part, count);
            done += count;
        }
    }

    Builder builder_{"ruby"};
    std::vector<uint8_t> is_waiting_;  // by category
    std::vector<VernierThread> threads_;
    VernierThread open_;  // the one that is being parsed
    bool in_thread_ = false;
    double period_ = 0;  // in seconds
};

}  // namespace

bool is_vernier(std::string_view start) {
    return start.find("Vernier\"") != std::string_view::npos && has_json_key(start, "preprocessedProfileVersion");
}

Profile read_vernier(const Input& input) {
    return naming_errors(input.name(), "vernier", [&] { return VernierReader().read(input.bytes()); });
}

}  // namespace perfgap::profile
