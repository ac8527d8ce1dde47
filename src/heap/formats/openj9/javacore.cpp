#include "heap/formats/openj9/javacore.h"

#include <re2/re2.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/text.h"
#include "heap/class_names.h"

namespace perfgap::heap {
namespace {

// Names are in the platform's encoding, so patterns match bytes.
RE2 javacore_pattern(const char* text) { return {text, RE2::Latin1}; }

template <typename... Parts>
bool has_parts(std::string_view text, const RE2& pattern, Parts... parts) {
    return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), pattern, parts...);
}

// `pattern` gives year, month, day, hour, minute and second. Returns seconds since the epoch.
std::optional<int64_t> time_in(std::string_view text, const RE2& pattern) {
    std::tm time{};
    if (!has_parts(text, pattern, &time.tm_year, &time.tm_mon, &time.tm_mday, &time.tm_hour, &time.tm_min,
                   &time.tm_sec))
        return std::nullopt;
    time.tm_year -= 1900;
    time.tm_mon -= 1;
    return timegm(&time);
}

// Each line starts with a tag that says what it is.
class JavacoreParser {
public:
    void read(std::string_view line) {
        const std::string_view tag = line.substr(0, line.find_first_of(" \t")), rest = trim(line.substr(tag.size()));
        if (tag == "3XMTHREADINFO") {
            start_thread(rest);
        } else if (tag == "4XESTACKTRACE" && in_thread_ && rest.starts_with("at ")) {
            add_frame(rest.substr(3));
        } else if ((tag == "5XESTACKTRACE" || tag == "3XMTHREADBLOCK") && in_thread_) {
            add_monitor(rest);
        } else if (tag == "2CLTEXTCLLOAD") {
            if (!has_parts(rest, last_address_, RE2::Hex(&loader_))) loader_ = 0;
            if (rest.starts_with("Loader *System*")) result.boot_loader = loader_;
        } else if (tag == "3CLTEXTCLASS") {
            const auto [entry, is_new] =
                result.loaders_by_class.emplace(source_name(rest.substr(0, rest.rfind('('))), loader_);
            if (!is_new && entry->second != loader_) entry->second = 0;
        } else if (tag == "1TISIGINFO") {
            is_out_of_memory_ = rest.find("\"java/lang/OutOfMemoryError\"") != std::string_view::npos;
        } else if (tag == "1XMCURTHDINFO" || tag == "1XMTHDINFO") {
            next_ran_out_ = is_out_of_memory_ && tag == "1XMCURTHDINFO";
        } else if (tag == "1TIDATETIMEUTC") {
            result.taken_at_ms = time_in(rest, date_).value_or(0) * 1000;
        }
    }

    Javacore result;

private:
    // The thread that asked for the dump is listed twice, and threads that run no Java have no name.
    void start_thread(std::string_view line) {
        Thread thread{.ran_out_of_memory = std::exchange(next_ran_out_, false)};
        std::string vm_thread;
        in_thread_ = has_parts(line, thread_, &thread.name, &vm_thread) && seen_.insert(vm_thread).second;
        if (!in_thread_) return;
        has_parts(line.substr(thread.name.size()), thread_object_, RE2::Hex(&thread.address));
        result.threads.push_back(std::move(thread));
    }

    // "java/util/Map.get(Map.java:12(Compiled Code))" becomes "java.util.Map.get(Map.java:12)".
    void add_frame(std::string_view text) {
        const size_t method = std::min(text.substr(0, text.find('(')).rfind('.'), text.size());
        std::string frame = source_name(text.substr(0, method)).append(text.substr(method));
        constexpr std::string_view compiled = "(Compiled Code)";
        if (const size_t at = frame.rfind(compiled); at != std::string::npos) frame.erase(at, compiled.size());
        result.threads.back().frames.push_back(std::move(frame));
    }

    // A lock follows the frame that entered it. What a thread waits on comes before its frames.
    void add_monitor(std::string_view line) {
        Javacore::Monitor monitor;
        if (!has_parts(line, monitor_, &monitor.class_name, RE2::Hex(&monitor.address))) return;
        monitor.class_name = source_name(monitor.class_name);
        monitor.thread = result.threads.size() - 1;
        monitor.frame = std::max<size_t>(result.threads.back().frames.size(), 1) - 1;
        result.monitors.push_back(std::move(monitor));
    }

    const RE2 thread_ = javacore_pattern(R"re(^"(.*)" \(?(?:J9VMThread|TID):(0x[[:xdigit:]]+))re");
    const RE2 thread_object_ = javacore_pattern("java/lang/Thread:0x([[:xdigit:]]+)");
    const RE2 monitor_ = javacore_pattern(R"(: (\S+)@0x([[:xdigit:]]+))");
    const RE2 last_address_ = javacore_pattern(R"(\(0x([[:xdigit:]]+)\)$)");
    const RE2 date_ = javacore_pattern(R"((\d{4})/(\d\d)/(\d\d) at (\d\d):(\d\d):(\d\d))");
    std::set<std::string> seen_;
    bool in_thread_ = false, is_out_of_memory_ = false, next_ran_out_ = false;
    uint64_t loader_ = 0;
};

struct DumpStamp {
    int64_t seconds = 0, pid = 0, sequence = 0;
};

// From a name such as heapdump.20260112.141124.11580.0002.phd.
std::optional<DumpStamp> stamp_of(const std::string& name) {
    static const RE2 moment = javacore_pattern(R"(\.(\d{4})(\d\d)(\d\d)\.(\d\d)(\d\d)(\d\d)\.)");
    static const RE2 process = javacore_pattern(R"(\.\d{8}\.\d{6}\.(\d{1,9})\.(\d{1,9})\.)");
    DumpStamp stamp;
    const std::optional<int64_t> seconds = time_in(name, moment);
    if (!seconds || !has_parts(name, process, &stamp.pid, &stamp.sequence)) return std::nullopt;
    stamp.seconds = *seconds;
    return stamp;
}

std::optional<Path> nearest_javacore(const Path& dump, const DumpStamp& stamp) {
    constexpr int64_t most_seconds_apart = 60;
    std::map<std::pair<int64_t, int64_t>, Path> by_distance;
    std::error_code unlisted;
    for (const auto& file :
         std::filesystem::directory_iterator(dump.has_parent_path() ? dump.parent_path() : ".", unlisted)) {
        const std::string name = file.path().filename();
        const auto other = name.starts_with("javacore.") && name.ends_with(".txt") ? stamp_of(name) : std::nullopt;
        if (!other || other->pid != stamp.pid || !file.is_regular_file(unlisted)) continue;
        // Of the dumps for one event, the javacore is written next.
        const std::pair distance(std::abs(other->seconds - stamp.seconds),
                                 std::abs(other->sequence - stamp.sequence - 1));
        if (distance.first <= most_seconds_apart) by_distance.emplace(distance, file.path());
    }
    return by_distance.empty() ? std::nullopt : std::optional(by_distance.begin()->second);
}

}  // namespace

Javacore parse_javacore(std::string_view text) {
    JavacoreParser parser;
    for (const std::string_view line : split_lines(text)) parser.read(trim(line));
    return std::move(parser.result);
}

std::optional<Path> find_javacore(const Path& dump) {
    const std::string name = dump.filename();
    size_t extension = std::string::npos;
    for (const std::string_view known : {".phd", ".classic", ".txt"}) {
        if (extension == std::string::npos) extension = to_lower(name).rfind(known);
    }
    if (extension == std::string::npos) return std::nullopt;
    if (const auto stamp = stamp_of(name)) {
        if (auto found = nearest_javacore(dump, *stamp)) return found;
    }
    const std::string stem = name.substr(0, extension);
    std::vector<std::string> names{stem + ".javacore.txt"};
    constexpr std::string_view prefix = "heapdump";
    if (stem.starts_with(prefix)) names.push_back("javacore" + stem.substr(prefix.size()) + ".txt");
    for (const std::string& candidate : names) {
        std::error_code absent;
        if (is_regular_file(dump.parent_path() / candidate, absent)) return dump.parent_path() / candidate;
    }
    return std::nullopt;
}

}  // namespace perfgap::heap
