#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/formats/builder.h"
#include "profile/formats/foreign.h"

// What `perf script` and `perf report --stdio` print.
namespace perfgap::profile {
namespace {

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

std::optional<uint64_t> parse_hexadecimal(std::string_view text) {
    if (text.starts_with("0x")) text.remove_prefix(2);
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
    return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

// Turns what perf says of an address into frames, outermost first.
class PerfSymbols {
public:
    PerfSymbols(Builder& builder, const Input& input) : builder_(builder), folder_(Path(input.name()).parent_path()) {}

    std::vector<FrameId> frames(std::optional<uint64_t> address, std::string symbol, std::string_view object,
                                bool in_kernel) {
        static const RE2 offset(R"(\+0x[0-9a-f]+$)"), map_file(R"(perf-\d+\.map)"), jit_object(R"(\[JIT\] tid (\d+))");
        RE2::Replace(&symbol, offset, "");
        std::string file(object.substr(object.rfind('/') + 1));
        RE2::Replace(&file, jit_object, R"(perf-\1.map)");
        const bool is_generated = RE2::FullMatch(file, map_file);
        if (is_generated && address && symbol == "[unknown]") symbol = look_up(file, *address);
        if (is_generated || file.starts_with("jitted-")) return generated_frames(symbol);
        if (in_kernel || file.starts_with("[kernel") || file.starts_with("vmlinux"))
            return {builder_.frame(foreign_function_name(symbol), FrameKind::kernel)};
        if (file == "[unknown]") file.clear();
        const bool has_only_file = symbol == "[unknown]" && !file.empty();
        return {builder_.frame(
            has_only_file ? (file.starts_with('[') ? file : "[" + file + "]") : foreign_function_name(symbol),
            FrameKind::native, file)};
    }

private:
    using Map = std::map<uint64_t, std::pair<uint64_t, std::string>>;  // size and name, by address

    // perf-map-agent writes inlined methods as "outer->inner".
    std::vector<FrameId> generated_frames(std::string_view symbol) {
        std::vector<FrameId> chain;
        while (true) {
            const std::string_view part = symbol.substr(0, symbol.find("->"));
            const std::string java = java_method_name(part);
            const FrameKind own_kind = part == "Interpreter" ? FrameKind::interpreted : FrameKind::stub;
            chain.push_back(java.empty()
                                ? builder_.frame(part, own_kind)
                                : builder_.frame(java, chain.empty() ? FrameKind::compiled : FrameKind::inlined));
            if (part.size() == symbol.size()) return chain;
            symbol.remove_prefix(part.size() + 2);
        }
    }

    std::string look_up(const std::string& file, uint64_t address) {
        const auto [map, is_new] = maps_.try_emplace(file);
        if (is_new) map->second = read_map(folder_ / file);
        auto entry = map->second.upper_bound(address);
        if (entry == map->second.begin()) return "[unknown]";
        --entry;
        return address - entry->first < entry->second.first ? entry->second.second : "[unknown]";
    }

    Map read_map(const Path& path) {
        Map map;
        if (!std::filesystem::is_regular_file(path)) {
            builder_.profile.warnings.push_back(
                fmt::format("some generated code has no names; put {} beside the profile", path.filename().string()));
            return map;
        }
        static const RE2 entry(R"(\s*(?:0x)?([0-9a-fA-F]+) +(?:0x)?([0-9a-fA-F]+) +(.+))");
        const std::string text = read_file(path);
        size_t unread = 0;
        for_each_line(text, [&](std::string_view line, size_t) {
            uint64_t start = 0, size = 0;
            std::string name;
            if (RE2::FullMatch(piece_of(line), entry, RE2::Hex(&start), RE2::Hex(&size), &name)) {
                // Later code replaces what it overlaps.
                map.erase(map.lower_bound(start), map.lower_bound(std::max(start, start + size)));
                map[start] = {size, name};
            } else {
                unread += trim(line).empty() ? 0 : 1;
            }
        });
        if (unread > 0)
            builder_.profile.warnings.push_back(
                fmt::format("{} lines of {} were not understood", unread, path.string()));
        return map;
    }

    Builder& builder_;
    Path folder_;
    std::map<std::string, Map> maps_;
};

// Clock events count nanoseconds. The first event of a file stands for CPU time if it is one of those or cycles.
struct PerfEvent {
    std::string name;
    bool is_clock = false;
};

PerfEvent perf_event_of(std::string name, Profile& profile) {
    static const RE2 modifiers(R"([:/][ukhIGHpPSD]*$)"), cycles(R"((cpu(_\w+)?/)?(cpu-)?cycles(/|:\w*)?)");
    RE2::Replace(&name, modifiers, "");
    const bool is_clock = name == "cpu-clock" || name == "task-clock";
    if ((is_clock || RE2::FullMatch(name, cycles)) && !profile.samples.contains(events::cpu)) name = events::cpu;
    profile.samples.try_emplace(name);
    return {name, is_clock};
}

// On a processor with several kinds of cores, perf splits each event into one for each kind.
std::string on_any_core(std::string_view event) {
    for (const std::string_view kind : {"cpu_core/", "cpu_atom/", "cpu_lowpower/"}) {
        if (event.starts_with(kind)) event.remove_prefix(kind.size());
    }
    return std::string(event);
}

// Command, process and thread, CPU, the letter of `-F +misc`, time, period, event and the rest.
const RE2& script_header() {
    static const RE2 header(R"(\s*(.*?)\s+(?:(-?\d+)/)?(-?\d+)\s+(?:\[\d+\]\s+)?(?:[KUHGg]\s+)?)"
                            R"((?:(\d+\.\d+):\s+)?(?:(\d+)\s+)?([^\s\d]\S*):(?:\s+(.*))?)");
    return header;
}

class ScriptReader {
public:
    explicit ScriptReader(const Input& input) : symbols_(builder_, input) {}

    void read(std::string_view line, size_t number) {
        if (trim(line).empty()) return end_sample();
        if (line.starts_with('#')) return;
        static const RE2 source_line(R"(  \S+(:\d+|\[[0-9a-f]+\])( \(inlined\))?)");
        if (line.starts_with("  ") && RE2::FullMatch(piece_of(line), source_line)) return;
        // An editor or a web page turns the tabs before frames into blanks.
        const bool is_frame = samples_ != nullptr && (line.starts_with('\t') || (has_stack_ && line.starts_with(' ')));
        if (!is_frame && start_sample(line)) return;
        if (samples_ == nullptr || !add_frames(line, frames_)) builder_.skip_line(number);
    }

    Profile finish() {
        end_sample();
        return builder_.finish();
    }

private:
    struct Place {
        std::vector<FrameId> frames;  // outermost first
        std::optional<uint64_t> address;
        bool is_inlined = false;
    };

    bool start_sample(std::string_view line) {
        re2::StringPiece command, pid, tid, time, period, event, rest;
        if (!RE2::FullMatch(piece_of(line), script_header(), &command, &pid, &tid, &time, &period, &event, &rest))
            return false;
        end_sample();
        const auto view = [](re2::StringPiece text) { return std::string_view(text.data(), text.size()); };
        const auto integer = [&](re2::StringPiece text, double scale = 1) {
            return static_cast<int64_t>(std::clamp(parse_number(view(text)).value_or(0) * scale, -1e18, 1e18));
        };
        const auto [known, is_new] = events_.try_emplace(on_any_core(view(event)));
        if (is_new) known->second = perf_event_of(known->first, builder_.profile);
        const bool in_seconds = known->second.is_clock && !period.empty();
        if (is_new) builder_.profile.units[known->second.name] = in_seconds ? Unit::seconds : Unit::number;
        samples_ = &builder_.profile.samples[known->second.name];
        samples_->push_back(
            {.time = integer(time, 1e9),
             .weight = parse_number(view(period)).value_or(1) * (in_seconds ? 1e-9 : 1),
             .thread = builder_.thread(view(command), integer(tid), builder_.process(view(command), integer(pid)))});
        has_stack_ = !add_frames(view(rest), own_place_) && !line.starts_with(' ');
        return true;
    }

    // "ADDRESS SYMBOL (OBJECT)". Most lines have been seen before.
    bool add_frames(std::string_view line, std::vector<FrameId>& innermost_first) {
        const size_t known = index_of(lines_.intern(trim(line)));
        if (known == places_by_line_.size()) {
            static const RE2 place(R"((\S+)\s+(.*?)\s*\(([^()]*?)(?: \(deleted\))?\))"),
                bare_place(R"(([0-9a-f]+)\s+(.*))");
            std::string address, symbol, object;
            Place& parsed = places_by_line_.emplace_back();
            if (RE2::FullMatch(piece_of(trim(line)), place, &address, &symbol, &object) ||
                RE2::FullMatch(piece_of(trim(line)), bare_place, &address, &symbol)) {
                const auto value = parse_hexadecimal(address);
                if (object == "inlined") object.clear();
                parsed = {symbols_.frames(value, symbol.empty() ? "[unknown]" : symbol, object,
                                          value.value_or(0) >> 48 == 0xFFFF),
                          value, object.empty()};
            }
        }
        const Place& found = places_by_line_[known];
        if (found.frames.empty()) return false;
        place_inlined_frames(found, innermost_first);
        innermost_first.insert(innermost_first.end(), found.frames.rbegin(), found.frames.rend());
        return true;
    }

    // An inlined function has no object of its own. It lies in that of the function that follows with its address.
    void place_inlined_frames(const Place& next, std::vector<FrameId>& frames) {
        if (std::exchange(last_address_, next.address) != next.address || frames.empty()) inlined_ = 0;
        if (next.is_inlined) {
            inlined_ += next.frames.size();
            return;
        }
        for (FrameId& id : std::span(frames).last(std::exchange(inlined_, 0))) {
            Frame frame = builder_.profile.frame(id);
            frame.library = builder_.profile.frame(next.frames.front()).library;
            id = builder_.frame(frame);
        }
    }

    void end_sample() {
        if (samples_ != nullptr) samples_->back().stack = builder_.stack_of(frames_.empty() ? own_place_ : frames_);
        frames_.clear();
        own_place_.clear();
        samples_ = nullptr;
    }

    Builder builder_{"perf"};
    PerfSymbols symbols_;
    std::map<std::string, PerfEvent> events_;
    Names lines_;
    std::vector<Place> places_by_line_ = std::vector<Place>(1);
    std::vector<Sample>* samples_ = nullptr;  // whose last is being read
    std::vector<FrameId> frames_, own_place_;
    bool has_stack_ = false;  // perf indents only the samples that have none
    std::optional<uint64_t> last_address_;
    size_t inlined_ = 0;  // of the last frames, those that wait for their object
};

const RE2& report_row() {
    static const RE2 row(
        R"((?m)^\s*(?:[\d.,]+%\s+)?([\d.,]+)%\s+(?:(\d+)\s+)?(.*?)\s*\[([.kgHu])\]\s+(.*?)(?:\s+-\s+-)?\s*$)");
    return row;
}

class ReportReader {
public:
    explicit ReportReader(const Input& input) : input_(input), symbols_(builder_, input) {}

    void read(std::string_view line, size_t number) {
        static const RE2 titles(R"(#\s*(Overhead|Children)\s.*)"), call_graph(R"(\s*(#.*|[|-].*)?|\s{10,}\S.*)");
        if (RE2::FullMatch(piece_of(line), titles)) {
            has_periods_ = line.find(" Period ") != std::string_view::npos;
            has_only_periods_ = has_periods_ && line.find(" Samples ") == std::string_view::npos;
        } else if (!start_event(line) && !add_row(line) && !RE2::FullMatch(piece_of(line), call_graph)) {
            builder_.skip_line(number);
        }
    }

    Profile finish() {
        end_event();
        if (estimated_)
            builder_.profile.warnings.emplace_back(
                "sample counts are estimated from rounded percentages; perf report -n gives exact ones");
        return builder_.finish();
    }

private:
    struct Row {
        Sample sample;
        double percent = 0, count = 0;
        std::optional<double> period;
    };

    bool start_event(std::string_view line) {
        static const RE2 totals(R"(#?\s*Samples: (\d+)([KMG]?)\s+of events? '([^']*)'.*)");
        std::string samples, scale, name;
        if (!RE2::FullMatch(piece_of(line), totals, &samples, &scale, &name)) return false;
        end_event();
        total_ = parse_number(samples).value_or(0) * (scale.empty()  ? 1
                                                      : scale == "K" ? 1e3
                                                      : scale == "M" ? 1e6
                                                                     : 1e9);
        const auto [known, is_new] = events_.try_emplace(on_any_core(name));
        if (is_new) known->second = perf_event_of(known->first, builder_.profile);
        event_ = known->second;
        return true;
    }

    bool add_row(std::string_view line) {
        static const RE2 period_first(R"((\d+)\s+(.*))"), command_and_object(R"((?:(.*?)\s+)??(\[JIT\] tid \d+|\S+))");
        std::string percent, samples, period, place, level, symbol, command, object;
        if (!RE2::FullMatch(piece_of(line), report_row(), &percent, &samples, &place, &level, &symbol)) return false;
        if (has_only_periods_) {
            std::swap(samples, period);
        } else if (has_periods_) {
            RE2::FullMatch(std::string(place), period_first, &period, &place);
        }
        if (samples.empty() && !total_) {
            throw Error(
                "{} gives percentages but no number of samples; keep its '# Samples' line, or use perf report -n",
                input_.name());
        }
        std::ranges::replace(percent, ',', '.');
        estimated_ = estimated_ || samples.empty();
        Row row{.percent = parse_number(percent).value_or(0), .period = parse_number(period)};
        row.count = parse_number(samples).value_or(row.percent / 100 * total_.value_or(0));
        RE2::FullMatch(place, command_and_object, &command, &object);
        const auto address = symbol.starts_with("0x") ? parse_hexadecimal(symbol) : std::nullopt;
        for (const FrameId frame : symbols_.frames(address, address ? "[unknown]" : symbol, object, level == "k"))
            row.sample.stack = builder_.call(row.sample.stack, frame);
        if (!command.empty()) row.sample.thread = builder_.thread(command);
        builder_.profile.units[event_.name] = Unit::number;
        if (row.count > 0) rows_.push_back(row);
        return true;
    }

    // The percentages are of periods, which vary unless the event is a clock. A weight is the row's samples, as far as
    // its percentage allows.
    void end_event() {
        constexpr double rounding = 0.005;
        double count = 0, percent = 0;
        for (const Row& row : rows_) {
            count += row.count;
            percent += row.percent;
        }
        for (Row& row : rows_) {
            const double by_share = event_.is_clock || percent <= 0
                                        ? row.count
                                        : std::clamp(row.count, (row.percent - rounding) * count / percent,
                                                     (row.percent + rounding) * count / percent);
            row.sample.weight = row.period.value_or(by_share);
            builder_.add_merged(event_.name, row.sample, row.count);
        }
        rows_.clear();
    }

    const Input& input_;
    Builder builder_{"perf"};
    PerfSymbols symbols_;
    std::map<std::string, PerfEvent> events_;  // by perf's name
    PerfEvent event_{std::string(events::cpu)};
    std::vector<Row> rows_;
    std::optional<double> total_;
    bool estimated_ = false, has_periods_ = false, has_only_periods_ = false;
};

}  // namespace

bool is_perf_script(std::string_view start) {
    static const RE2 with_time(R"((?m)^[^#\n].*\s\d+\s+(\[\d+\]\s+)?([KUHGg]\s+)?\d+\.\d+:\s+(\d+\s+)?\S+:(\s|$))");
    static const RE2 with_stack(R"((?m)^[^#\n].*[\s/]\d+\s+(\[\d+\]\s+)?\S+:\s*\n[ \t]+[0-9a-f]+ )");
    static const RE2 with_ids(R"((?m)^[^#\n].*\s\d+/\d+\s+(\[\d+\]\s+)?([KUHGg]\s+)?\d+\.\d+:\s)");
    return RE2::PartialMatch(piece_of(start), with_time) || RE2::PartialMatch(piece_of(start), with_stack) ||
           RE2::PartialMatch(piece_of(start), with_ids);
}

Profile read_perf_script(const Input& input) {
    ScriptReader reader(input);
    for_each_line(input.bytes(), [&](std::string_view line, size_t number) {
        reader.read(line, number);
        input.done_before(line);
    });
    return reader.finish();
}

bool is_perf_report(std::string_view start) { return RE2::PartialMatch(piece_of(start), report_row()); }

Profile read_perf_report(const Input& input) {
    ReportReader reader(input);
    for_each_line(input.bytes(), [&](std::string_view line, size_t number) { reader.read(line, number); });
    return reader.finish();
}

}  // namespace perfgap::profile
