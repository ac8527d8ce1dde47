#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/lines.h"
#include "profile/formats/builder.h"
#include "profile/formats/foreign.h"

// IBM's tprof reports: ticks by process, module and symbol. Sections repeat one another, and people paste only the
// top of each list.
namespace perfgap::profile {
namespace {

struct TprofModule {
    double ticks = 0;
    std::map<std::string, double> symbols;  // by their whole spelling, so that overloads add up and repeats do not
};

struct TprofProcess {
    double ticks = 0;
    std::map<std::string, TprofModule> modules;
};

const RE2& tprof_row() {
    static const RE2 row(R"((?m)^[\s>]*(PID|TID|MOD|SYM)\s+(\d+)\s+[\d.,]+\s+(\S.*?)\s*$)");
    return row;
}

std::map<std::string, TprofProcess> read_tprof_rows(const Input& input, Builder& builder) {
    std::map<std::string, TprofProcess> processes;
    TprofProcess* process = nullptr;
    TprofModule* module = nullptr;
    bool in_thread = false;
    for_each_line(input.bytes(), [&](std::string_view line, size_t number) {
        static const RE2 decoration(R"([\s=`]*|\s*\)\).*|\s*LAB\s+TKS.*)");
        std::string label, name;
        double ticks = 0;
        if (!RE2::FullMatch(std::string(line), tprof_row(), &label, &ticks, &name)) {
            if (!RE2::FullMatch(std::string(line), decoration)) builder.skip_line(number);
        } else if (label == "PID" || label == "TID") {
            // The rows below a thread split up what the process's rows already give.
            in_thread = label == "TID";
            module = nullptr;
            if (!in_thread) (process = &processes[name])->ticks = ticks;
        } else if (label == "MOD" && !in_thread) {
            if (process == nullptr) process = &processes["unknown"];
            (module = &process->modules[name])->ticks = ticks;
        } else if (module != nullptr) {
            module->symbols[name] = ticks;
        } else if (!in_thread) {
            builder.skip_line(number);
        }
    });
    return processes;
}

void add_tprof_module(Builder& builder, ThreadId thread, const std::string& path, const TprofModule& module) {
    static const RE2 address("_[0-9a-f]{8,}$");
    const std::string file = path.substr(path.rfind('/') + 1);
    const bool is_generated = file == "JITCODE";
    const auto add = [&](std::string_view symbol, FrameKind kind, double ticks) {
        const StackId stack = builder.call(StackId::empty, builder.frame(symbol, kind, is_generated ? "" : file));
        if (ticks > 0)
            builder.add_merged(
                events::cpu, {.weight = ticks, .thread = thread, .stack = stack, .module = builder.name(file)}, ticks);
    };
    double left = module.ticks, least = module.ticks;
    for (const auto& [spelling, ticks] : module.symbols) {
        std::string symbol = spelling;
        if (is_generated) RE2::Replace(&symbol, address, "");
        const std::string java = is_generated ? java_method_name(symbol) : "";
        add(java.empty() ? foreign_function_name(symbol) : java,
            is_generated ? FrameKind::compiled : (file == "vmlinux" ? FrameKind::kernel : FrameKind::native), ticks);
        left -= ticks;
        least = std::min(least, ticks);
    }
    add(unlisted, FrameKind::native, left);
    if (left > 0) builder.profile.cut_lists[builder.name(file)] += std::min(left, least);
}

}  // namespace

bool is_tprof(std::string_view start) {
    return RE2::PartialMatch(re2::StringPiece(start.data(), start.size()), tprof_row());
}

Profile read_tprof(const Input& input) {
    Builder builder("tprof");
    std::vector<std::string> left_out;
    for (const auto& [spelling, process] : read_tprof_rows(input, builder)) {
        static const RE2 hexadecimal_id("_[0-9a-f]+$");
        std::string name = spelling;
        RE2::Replace(&name, hexadecimal_id, "");
        if (process.modules.empty() || name == "SystemProcess") {
            left_out.push_back(fmt::format("{} ({:.0f} ticks)", spelling, process.ticks));
            continue;
        }
        const ThreadId thread = builder.thread(name, 0, builder.process(name, 0));
        TprofModule others{process.ticks};
        for (const auto& [path, module] : process.modules) {
            add_tprof_module(builder, thread, path, module);
            others.ticks -= module.ticks;
        }
        add_tprof_module(builder, thread, "(other modules)", others);
    }
    if (builder.profile.samples.empty()) throw Error("{} has no process with MOD rows; paste those too", input.name());
    if (!left_out.empty()) {
        builder.profile.warnings.push_back(
            fmt::format("idle time and processes without module rows are left out: {:.400}",
                        fmt::format("{}", fmt::join(left_out, ", "))));
    }
    builder.profile.units.emplace(events::cpu, Unit::number);
    return builder.finish(true);
}

}  // namespace perfgap::profile
