#include "profile/formats/selection.h"

#include "base/large_vectors.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::profile {
namespace {

const Selection* member_of(const Selection* selection, std::string_view key) {
    if (selection == nullptr) return nullptr;
    const auto found = selection->members.find(key);
    return found == selection->members.end() ? nullptr : &found->second;
}

}  // namespace

Selection& Selection::operator[](std::string_view path) {
    Selection* selection = this;
    for (const std::string_view key : split(path, '/')) selection = &selection->members[std::string(key)];
    return *selection;
}

void Selection::into(double& number) {
    on_number = [&number](double value) { number = value; };
}

void Selection::into(std::string& text) {
    on_text = [&text](std::string_view value) { text = value; };
}

void Selection::into(std::vector<double>& numbers) {
    members["*"].on_number = [&numbers](double value) { append_large(numbers, value); };
}

void Selection::into(std::vector<std::string>& texts) {
    members["*"].on_text = [&texts](std::string_view value) { texts.emplace_back(value); };
}

void Selector::number_as_text(double value) const {
    if (next_->on_text) next_->on_text(std::isnan(value) ? "" : fmt::format("{}", value));
}

void Selector::text(std::string_view value) {
    if (next_ == nullptr) return;
    if (next_->on_open) next_->on_open(key_);
    if (next_->on_text) return next_->on_text(value);
    if (!next_->on_number) return;
    const std::optional<double> quoted = parse_number(value);
    if (!quoted) throw Error("it has the text \"{}\" where a number belongs", printable(value.substr(0, 40)));
    next_->on_number(*quoted);
}

void Selector::open() {
    constexpr size_t deepest = 500;  // the parsers recurse
    if (levels_.size() == deepest) throw Error("it is nested more than {} deep", deepest);
    if (next_ != nullptr) {
        if (next_->members.empty() && (next_->on_number || next_->on_text))
            throw Error("it has a list or a map where a single value belongs");
        if (next_->on_open) next_->on_open(key_);
    }
    key_.clear();
    levels_.push_back({next_, member_of(next_, "*")});
    next_ = levels_.back().every;
}

void Selector::key(std::string_view name) {
    const Level& level = levels_.back();
    next_ = level.every != nullptr ? level.every : member_of(level.own, name);
    if (next_ != nullptr && next_->on_open) key_ = name;
}

void Selector::close() {
    levels_.pop_back();
    key_.clear();
    next_ = levels_.empty() ? nullptr : levels_.back().every;
}

void throw_out_of_range(double number, std::string_view what) {
    if (std::isnan(number)) throw Error("{} is missing", what);
    throw Error("{} cannot be {}", what, number);
}

}  // namespace perfgap::profile
