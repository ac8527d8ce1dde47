#include "experiment/bisect/journal.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace perfgap::experiment {

Journal::Journal(Path file, std::string key) : file_(std::move(file)), key_(std::move(key)) {
    if (!exists(file_)) return;
    try {
        const auto stored = nlohmann::json::parse(read_file(file_));
        if (stored.at("key") == key_) stored.at("values").get_to(values_);
    } catch (const nlohmann::json::exception& error) {
        throw Error("{} is damaged: {}", file_.string(), error.what());
    }
}

std::optional<double> Journal::replay(const std::string& commit) {
    size_t& given = given_[commit];
    return given < values_[commit].size() ? std::optional(values_[commit][given++]) : std::nullopt;
}

void Journal::add(const std::string& commit, double value) {
    values_[commit].push_back(value);
    ++given_[commit];
    const nlohmann::json all{{"key", key_}, {"values", values_}};
    write_file(file_, all.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace perfgap::experiment
