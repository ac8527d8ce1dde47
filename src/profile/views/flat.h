#pragma once

#include <string>
#include <vector>

#include "profile/views/tally.h"

namespace perfgap::profile {

// `own` is the innermost of the program's own methods, `gem` that of the innermost Ruby file, `type` the class of the
// code, and `object_type` that of the sample's objects.
enum class Grouping { symbol, own, gem, line, type, package, tier, module, object_type, thread, process };

// Whether the groups are of frames. Otherwise they are of whole samples, and self equals total.
constexpr bool groups_frames(Grouping grouping) { return grouping <= Grouping::tier; }

struct FlatRow {
    std::string name;
    SampleTally self;   // samples that were taken in it
    SampleTally total;  // samples that have it anywhere on their stack, counted once under recursion
};

// For each stack node, the innermost method on its stack that is not the JDK's, Ruby's or a gem's; the empty name if
// there is none.
std::vector<NameId> own_methods(const Profile& profile);

// Rewrites the stacks so that they hold only the groups of `own` or `gem`. Gems lose their versions, so that two
// profiles match.
void fold_stacks(Profile& profile, Grouping grouping);

// The groups that have samples, by falling weight: self, and then total.
std::vector<FlatRow> flat_table(const Profile& profile, Samples samples, Grouping grouping);

}  // namespace perfgap::profile
