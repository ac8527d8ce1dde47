#pragma once

#include "changes/bodies.h"

namespace perfgap::changes {

CodeComparison compare_ruby(const BothSides<std::span<const Path>>& paths, const std::set<SampledMethod>& sampled);

}  // namespace perfgap::changes
