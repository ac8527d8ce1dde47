#pragma once

#include "base/destination.h"

namespace perfgap::profile {

// What `convert` may replace when it writes "pprof", "jfr", "collapsed" or "speedscope" under this name.
OutputKind converted_kind(std::string_view format, const Path& name);

}  // namespace perfgap::profile
