#include "codecache/bench/jvm.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "codecache/bench/timing.h"
#include "os/processes/process_tree.h"
#include "os/waiting.h"

namespace perfgap::codecache {
namespace {

// More than any JDK's block for the method takes, and an odd number of lines.
constexpr uint64_t jvm_stride = 33 * line_bytes;

// Only the copies and their caller are compiled, one at a time, and they stay. Unrolling would only make C2 slow.
constexpr std::string_view jvm_options =
    "-XX:+UnlockDiagnosticVMOptions -XX:+WhiteBoxAPI -Xbootclasspath/a:. -cp . -Xbatch -XX:-TieredCompilation "
    "-XX:+SegmentedCodeCache -XX:-UseCodeCacheFlushing -XX:+UseSerialGC -XX:LoopUnrollLimit=0 -XX:CompileCommand=quiet "
    "'-XX:CompileCommand=compileonly,SparseCode*::add' '-XX:CompileCommand=compileonly,SparseCode::callAll' "
    "'-XX:CompileCommand=dontinline,SparseCode*::add'";

uint64_t cache_bytes_for(std::span<const Arrangement> arrangements, uint64_t region) {
    uint64_t bytes = 32 << 20;  // for the stubs
    for (const Arrangement& arrangement : arrangements) {
        const Group last = place_groups(arrangement, region, jvm_stride).back();
        bytes += round_up(last.offset + last.methods * jvm_stride + 2 * page_bytes, region);
    }
    return round_up(bytes + region, region_bytes);
}

std::string without_binding_warnings(const std::string& output) {
    constexpr size_t longest = 2000;
    std::string kept;
    for (const std::string_view line : split_lines(output)) {
        if (line.find("'NoSuchMethodError' on register") == std::string_view::npos) kept.append("\n").append(line);
    }
    return kept.substr(0, longest);
}

}  // namespace

void check_placement(std::span<const Group> groups, std::span<const uint64_t> addresses, uint64_t region) {
    constexpr uint64_t header_and_rounding = 256, widest_step = 4 * page_bytes;
    const uint64_t start = addresses.empty() ? 0 : addresses.front() / region * region;
    for (const Group& group : groups) {
        if (std::ssize(addresses) < group.methods) throw Error("the JVM reported too few methods");
        const std::span own = addresses.first(group.methods);
        addresses = addresses.subspan(group.methods);
        const bool has_hole =
            std::ranges::adjacent_find(own, [](uint64_t a, uint64_t b) { return b - a > widest_step; }) != own.end();
        const bool spills = groups.size() > 1 && own.front() / region != own.back() / region;
        if (own.front() - (start + group.offset) > header_and_rounding || has_hole || spills) {
            throw Error("the JVM put a group from 0x{:x} to 0x{:x}, and not in one piece at 0x{:x}", own.front(),
                        own.back(), start + group.offset);
        }
    }
}

JvmBench::JvmBench(const Grid& grid) : grid_(grid) {
    check_grid(grid, jvm_stride);
    for (const int methods : grid.methods) {
        const uint64_t bytes = cache_bytes_for(arrangements_of(grid, methods), grid.region);
        if (bytes > max_cache_bytes) {
            throw UsageError("all layouts share one code cache, and need {} of its 2 GiB; give fewer --groups",
                             format_bytes(static_cast<double>(bytes)));
        }
    }
}

void JvmBench::run_tool(std::string_view tool, const std::string& arguments) const {
    constexpr double longest_seconds = 3600;
    os::ProcessTree tree({.command = fmt::format("exec \"${{JAVA_HOME:+$JAVA_HOME/bin/}}{}\" {}", tool, arguments),
                          .environment = os::inherited_environment(),
                          .directory = folder_.path()});
    tree.start();
    if (!os::wait_until([&] { return tree.state().ended; }, longest_seconds)) throw Error("{} did not end", tool);
    if (tree.state().wait_status == 0) return;
    throw Error("{} {}. --jvm needs a HotSpot JDK of version 17 or later, in JAVA_HOME or on PATH{}", tool,
                os::describe_exit(tree.state().wait_status), without_binding_warnings(tree.output()));
}

std::vector<double> JvmBench::round(std::span<const Arrangement> arrangements) {
    if (version_.empty()) {
        write_file(folder_.path() / "SparseCode.java", sparse_code_java);
        write_file(folder_.path() / "WhiteBox.java", white_box_java);
        run_tool("javac", "--release 17 -cp . -d . SparseCode.java WhiteBox.java");
    }
    std::string layouts;
    for (const Arrangement& arrangement : arrangements) {
        for (const Group& group : place_groups(arrangement, grid_.region, jvm_stride)) {
            layouts += fmt::format("{} {} ", group.offset, group.methods);
        }
        layouts += '\n';
    }
    write_file(folder_.path() / "layouts", layouts);
    run_tool("java", fmt::format("{0} -XX:ReservedCodeCacheSize={1} -XX:InitialCodeCacheSize={1} "
                                 "-XX:{2}UseTransparentHugePages SparseCode layouts results {3} {4} {5} {6}",
                                 jvm_options, cache_bytes_for(arrangements, grid_.region), grid_.huge_pages ? '+' : '-',
                                 grid_.region, grid_.digits, turns_per_round, turn_seconds * 1e9));

    std::istringstream results(read_file(folder_.path() / "results"));
    std::getline(results, version_);
    std::vector<double> seconds;
    seconds.reserve(arrangements.size());
    for (const Arrangement& arrangement : arrangements) {
        double nanoseconds = 0;
        std::vector<uint64_t> addresses(arrangement.methods);
        results >> nanoseconds;
        for (uint64_t& address : addresses) results >> address;
        if (!results) throw Error("the JVM's results are incomplete");
        check_placement(place_groups(arrangement, grid_.region, jvm_stride), addresses, grid_.region);
        seconds.push_back(nanoseconds / 1e9);
    }
    return seconds;
}

}  // namespace perfgap::codecache
