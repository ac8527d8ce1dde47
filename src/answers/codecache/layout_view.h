#pragma once

#include <string>
#include <vector>

#include "codecache/layout/layout.h"
#include "report/document.h"

namespace perfgap::answers {

struct LayoutView {
    const profile::Profile& profile;
    const codecache::CodeLayout& layout;
    int64_t start = 0;  // the time that --from counts from
    double alpha = 0.05;

    double seconds_at(int64_t time) const { return static_cast<double>(time - start) / 1e9; }
    const std::string& name_of(uint32_t code) const { return profile.names[layout.hits.code[code].symbol]; }
    profile::Share crossing_share(const codecache::Crossings& crossings) const;  // NaN if no caller is known
};

// The headline, the summary and the warnings.
void describe_layout(const LayoutView& view, report::Document& document);

std::vector<report::Table> layout_tables(const LayoutView& view);
std::vector<report::Figure> layout_figures(const LayoutView& view);

}  // namespace perfgap::answers
