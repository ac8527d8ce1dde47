#pragma once

#include "causes/claims.h"

namespace perfgap::causes {

struct Search {
    double rate = 0.05;    // of false discoveries
    double least = 0;      // the smallest change that is worth a claim
    double direction = 0;  // if not 0, only changes of this sign
    bool with_groups = false;
    bool for_leads = false;  // with no correction for the number of candidates, and so not as significant
};

// Among the free nodes, claims what changed, whatever its code: first the method, alone or with all that it calls, or
// else the class, package, jar or gem, that holds a change most tightly, and then the next.
void claim_tightest(Claims& claims, const Program& program, const Ledger& ledger, const Search& search);

}  // namespace perfgap::causes
