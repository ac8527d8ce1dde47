#pragma once

#include <string_view>

#include "base/input.h"
#include "jit/run.h"
#include "profile/profile.h"

namespace perfgap::jit {

// Only the samples within `range` count, and only the compilations before its end.
CompilerRun run_of_recording(const profile::Profile& recording, profile::TimeRange range = {});

CompilerRun read_jfr_compilations(const Input& input);

// -XX:+PrintCompilation and -Xlog:jit+compilation, with or without inlining.
bool is_hotspot_compilation(std::string_view line);
CompilerRun read_hotspot_log(std::string_view text);

bool is_openj9_compilation(std::string_view line);
CompilerRun read_openj9_log(std::string_view text);

inline constexpr std::string_view full_cache_warning = "the code cache filled up, which stops the JIT";

}  // namespace perfgap::jit
